#include "report/pattern_view.hpp"

#include "analysis/reuse/strides.hpp"
#include "report/common_columns.hpp"
#include "report/object_columns.hpp"
#include "report/views.hpp"

#include <ostream>

namespace memsample {
namespace {

/// A rounded size would hide the padding that a pitch has.
std::string exact_size(std::uint64_t bytes) {
    return bytes % kib == 0 && bytes < mib ? format_size(bytes) : format_count(bytes) + " B";
}

std::string why_no_accesses(const Profile& profile, const Selection& selection, const CloseUp& close_up) {
    if (close_up.streams.traits.is_censored && profile.session().excerpt_chunks().empty()) {
        return "This session's bursts kept no consecutive accesses. A new recording does.";
    }
    if (first_stream_that(profile.tables().streams, &StreamTraits::has_distances) == nullptr) {
        return "Consecutive accesses need bursts or a trace, from `record --reuse` or `--trace`.";
    }
    return close_up.site == 0 && selection != Selection{} ? no_samples_note(profile, selection)
                                                          : "No consecutive accesses were kept of this selection.";
}

/// A scatter plot in characters, with its origin at the bottom left.
class CharacterPlot {
public:
    static constexpr std::size_t height = 12;

    CharacterPlot(std::string title, std::size_t width)
        : title_(std::move(title)), rows_(height, std::string(width, ' ')) {}

    /// Both are from 0 to below 1.
    void mark(double x, double y) {
        std::string& row = rows_[height - 1 - std::min(static_cast<std::size_t>(y * height), height - 1)];
        row[std::min(static_cast<std::size_t>(x * static_cast<double>(row.size())), row.size() - 1)] = '*';
    }

    /// The title, the rows, and the axis.
    std::string line(std::size_t index) const {
        const std::size_t width = rows_.front().size();
        if (index == 0) {
            return fmt::format("{:<{}}", fitted(title_, width + 1), width + 1);
        }
        return index <= height ? "|" + rows_[index - 1] : "+" + std::string(width, '-');
    }

private:
    std::string title_;
    std::vector<std::string> rows_;
};

void draw_plots(std::ostream& out, const Profile& profile, const CloseUp& close_up, const Terminal& terminal) {
    const std::uint64_t pitch = close_up.row_bytes();
    const std::vector<FoldedAccess> own = fold_into_rows(profile, close_up, pitch);
    const auto [lowest, highest] =
        std::ranges::minmax(own, {}, [](const FoldedAccess& one) { return one.access.address; });

    const std::size_t width = std::clamp<std::size_t>(terminal.width / 3, 20, 40) - 4;

    CharacterPlot in_order("address, by access", width);
    CharacterPlot folded(fmt::format("in rows of {}", exact_size(pitch)), width);
    CharacterPlot in_sets("L1 set, by access", width);
    for (std::size_t index = 0; index < own.size(); ++index) {
        const std::uint64_t address = own[index].access.address;
        in_order.mark(ratio(index, own.size()),
                      ratio(address - lowest.access.address, highest.access.address - lowest.access.address));
        folded.mark(ratio(own[index].column, pitch), ratio(own[index].row, highest.row + 1));
        in_sets.mark(ratio(index, own.size()), ratio(close_up.set_use.set_of(address), close_up.set_use.sets));
    }
    for (std::size_t line = 0; line < CharacterPlot::height + 2; ++line) {
        const std::string text =
            fmt::format("{}   {}   {}", in_order.line(line), folded.line(line), in_sets.line(line));
        out << text.substr(0, text.find_last_not_of(' ') + 1) << '\n';
    }
}

} // namespace

std::string pattern_name(const AccessPattern& pattern) {
    switch (pattern.movement) {
    case Movement::fixed:
        return "one place";
    case Movement::stream:
        return "sweep";
    case Movement::strided:
        return "strided";
    case Movement::column:
        return "column walk";
    case Movement::links:
        return "pointer chase";
    case Movement::scattered:
        break;
    }
    return pattern.is_known ? "scattered" : "no known stride";
}

std::string pattern_label(const AccessPattern& pattern) {
    if (pattern.movement == Movement::stream && pattern.stride < 0) {
        return "backward sweep";
    }
    const bool skips = pattern.movement == Movement::strided || pattern.movement == Movement::column;
    return pattern_name(pattern) +
           (skips && pattern.stride != 0 ? ", steps of " + exact_size(length_of(pattern.stride)) : "");
}

std::string close_up_sentence(const Profile& profile, const CloseUp& close_up) {
    if (close_up.site == 0) {
        return "";
    }
    std::string text = place_of(profile.tables(), close_up.site).describe();
    if (close_up.object != 0) {
        text += " on " + profile.objects()[close_up.object].label();
    }
    text += ": " + pattern_label(close_up.pattern) + ".";
    if (const SetUse& use = close_up.set_use; use.is_crowded) {
        text += 4 * use.used_sets <= use.sets && close_up.basis != CloseUp::Basis::samples
                    ? fmt::format(" Its lines crowd into {} of L1's {} sets, which hold {} each.", use.used_sets,
                                  use.sets, use.ways)
                    : fmt::format(" More lines want one of L1's sets at a time than the {} that it holds.", use.ways);
    }
    return text;
}

Report pattern_report(const Profile& profile, const Selection& selection, const CloseUp& close_up) {
    const Tables& tables = profile.tables();
    const bool is_recorded = close_up.basis == CloseUp::Basis::recorded;
    const std::vector<SeenAccess> accesses = is_recorded ? close_up.found.accesses : std::vector<SeenAccess>();
    Report report{.title = "Pattern"};
    report.table = Table::of(accesses, [&](Table& table, const SeenAccess& access) {
        const Site& site = tables.sites[access.site];
        const CodePlace place = place_of(tables, access.site);
        table.put("index", "index", Style::number, std::uint64_t{table.rows.size() - 1});
        table.put("address", "address", Style::address, access.address);
        table.put("kind", "kind", Style::text, name_of(site.kind));
        put_object_name(table, "object", "object", profile.objects()[access.object]);
        table.put("bytes", "size", Style::number, known(site.size));
        table.put("set", "L1 set", Style::number, is_recorded ? Cell(close_up.set_use.set_of(access.address)) : Cell());
        table.put("function", "", Style::symbol, known(without_twins(place.function)));
        table.put("file", "source", Style::place, known(place.file));
        table.put("line", "", Style::number, known(place.line));
        table.put("offset", "", Style::address, site.offset);
    });

    const CodePlace place = place_of(tables, close_up.site);
    Table& facts = report.facts;
    facts.put("source", "", Style::text, known_if(is_recorded, std::string(name_of(close_up.streams.source))));
    facts.put("function", "", Style::symbol, known(without_twins(place.function)));
    facts.put("file", "", Style::place, known(place.file));
    facts.put("line", "", Style::number, known(place.line));
    facts.put("object", "", Style::text, known(profile.objects()[close_up.object].name));
    facts.put("pattern", "", Style::text, known_if(close_up.pattern.is_known, pattern_name(close_up.pattern)));
    facts.put("stride_bytes", "", Style::number, known_if(close_up.pattern.stride != 0, close_up.pattern.stride));
    facts.put("pitch_bytes", "", Style::bytes, known(close_up.pitch));
    facts.put("sets", "", Style::count, known_if(is_recorded, close_up.set_use.sets));
    facts.put("used_sets", "", Style::count, known_if(is_recorded, close_up.set_use.used_sets));
    facts.put("crowded", "", Style::text, known_if(is_recorded, close_up.set_use.is_crowded));
    facts.put("tid", "", Style::number,
              known_if(is_recorded, std::uint64_t{tables.threads[close_up.found.thread].tid}));
    facts.put("start_s", "", Style::seconds, known_if(is_recorded, to_seconds(profile.elapsed(close_up.found.time))));
    if (!is_recorded) {
        report.notes.push_back(why_no_accesses(profile, selection, close_up));
        return report;
    }
    report.notes.push_back(fmt::format("These are {} consecutive {}accesses of thread {}, {} into the run.",
                                       format_count(accesses.size()), selection.picks_rows() ? "selected " : "",
                                       tables.threads[close_up.found.thread].tid,
                                       format_seconds(to_seconds(profile.elapsed(close_up.found.time)))));
    if (close_up.streams.traits.makes_up_addresses) {
        report.notes.emplace_back("The trace is approximate, so irregular addresses are made up.");
    }
    return report;
}

Report pattern_view(const Profile& profile, const Query& query, const Job& job) {
    return pattern_report(profile, query.selection, make_close_up(profile, query.selection, {}, job));
}

void draw_pattern(std::ostream& out, const Profile& profile, const Query& query, const Terminal& terminal,
                  const Job& job) {
    constexpr std::size_t default_rows = 8;
    const CloseUp close_up = make_close_up(profile, query.selection, {}, job);
    Report report = pattern_report(profile, query.selection, close_up);
    out << report.title << "\n\n";
    if (close_up.site != 0) {
        write_paragraph(out, "", close_up_sentence(profile, close_up), terminal);
    }
    if (!report.table.rows.empty()) {
        out << '\n';
        draw_plots(out, profile, close_up, terminal);
        out << '\n';
    }
    keep_top_rows(report, query.top.value_or(default_rows));
    write_text_table(out, report.table, terminal);
    write_notes(out, report.notes, terminal);
}

} // namespace memsample
