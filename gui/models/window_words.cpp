#include "models/window_words.hpp"

#include "models/qt_text.hpp"

#include <QRegularExpression>

#include <map>

namespace memsample {
namespace {

struct Rewording {
    Rewording(const char* from, const char* to) : pattern(from), replacement(to) {}

    QRegularExpression pattern; ///< Qt compiles it when it is first used.
    QString replacement;
};

/// Tried in this order. The last only takes the quotes from a command that the window has no button for.
const std::vector<Rewording> rewordings{
    {R"(See --view ranks, and --rank \d+\.)", ""},
    {R"( See --view mappings\.)", " Data shows each mapping."},
    {R"(Any view takes --pid.*)", "A double click on a row leads to its heatmap."},
    {R"(If the sources have moved, give --source-map OLD=NEW\.)", ""},
    {R"(--debug-dir names a folder that has it\.)", ""},
    {R"(--by instruction works without\.)", "Assembly works without."},
    {R"(--function or --object narrows)", "Selecting a function or an object narrows"},
    {R"(--object chooses one)", "pick an object to see its own"},
    {R"(; --top sets how many)", ""},
    {R"(--kind store)", "selecting Stores"},
    {R"(--metric (\w+))", R"(the measure "\1")"},
    {R"( \(--noise\); name folders of several)", "; choose several runs for the baseline"},
    {R"(Choose a stream with --source or --event)", "The selection can choose another source"},
    {R"(name a size with --cache)", "choose a size in Code or Data"},
    {R"(, from `record --(trace|reuse)` or `--(trace|reuse)`)", ""},
    {R"(, from `record (-g|--trace)`)", ""},
    {R"(`record --reuse` with --source bursts)", "A recording with bursts, and those as the source,"},
    {R"(\. `record --reuse`)", ". A recording with bursts"},
    {R"(`record --reuse`|--reuse\b)", "a recording with bursts"},
    {R"(without --trace)", "without a trace"},
    {R"(Leave out --from, or record with --heap all)", "A recording that tracks every block would tell"},
    {R"(`memsample report --view objects`)", "Data"},
    {R"(`record --heap all`)", "Tracking every block"},
    {R"( `record --heap-error` sets the accuracy\.)", ""},
    {R"(Record with -g for call chains)", "Record with call chains for the others"},
    {R"(Record with --source timer, pebs or ibs)", "Record with another source"},
    {R"(raise -F)", "raise the sampling rate"},
    {R"(([Aa]) higher -F)", R"(\1 higher sampling rate)"},
    {R"(more --runs)", "more runs"},
    {R"(reached --max-size)", "reached its size limit"},
    {R"(, which is not sampled without --kernel)", ", which was not sampled"},
    {R"(; `record --mpi` records them)", ""},
    {R"( `memsample (overhead|try) [^`]*` (measures one|saves some)\.)", ""},
    {R"(JSON and CSV give)", "an export as CSV gives"},
    {R"(`((memsample|record|perf|mpirun|jcmd) [^`]*)`)", R"(“\1”)"},
};

} // namespace

QString in_window_words(std::string_view text) {
    QString words = shown(text);
    if (!words.contains('-') && !words.contains('`') && !words.contains("JSON")) {
        return words;
    }
    for (const auto& [pattern, replacement] : rewordings) {
        words.replace(pattern, replacement);
    }
    return words.trimmed();
}

std::string brief_name(const DataObject& object) {
    const std::string& label = object.label();
    const std::size_t variable =
        object.source.variable.empty() ? std::string::npos : label.find(" " + object.source.variable + ", ");
    if (variable != std::string::npos) {
        return label.substr(variable + 1);
    }
    return label.starts_with('/') ? std::string(base_name(label)) : label;
}

QString finding_title(std::string_view kind) {
    static const std::map<std::string_view, const char*> titles{{"conflict", "Cache conflicts"},
                                                                {"tlb", "TLB misses"},
                                                                {"bandwidth", "Memory bandwidth"},
                                                                {"split-lines", "Accesses split across lines"},
                                                                {"sparse-lines", "Little of each line is used"},
                                                                {"working-set", "Just too large for the cache"},
                                                                {"hot-access", "Scattered accesses"},
                                                                {"waiting", "Waiting for other threads"},
                                                                {"slow-access", "The longest wait"},
                                                                {"outlier-rank", "Ranks that differ"},
                                                                {"lost", "Lost records"},
                                                                {"kernel-time", "Time in the kernel"}};
    const auto title = titles.find(kind);
    return title != titles.end() ? title->second : capitalised(shown(kind).replace('-', ' '));
}

} // namespace memsample
