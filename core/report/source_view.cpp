#include "report/source_view.hpp"

#include "profile/code_map.hpp"
#include "report/common_columns.hpp"
#include "report/object_columns.hpp"

#include <algorithm>

namespace memsample {
namespace {

constexpr std::uint64_t largest_file = 16 * mib;

struct SourceLine {
    std::string_view file;
    std::uint64_t number = 0;
    std::optional<std::string> text;
    Group group;
};

using LinesByFile = std::map<std::string_view, std::map<std::uint64_t, Group>>;

LinesByFile sampled_lines(const Profile& profile, const Breakdown& breakdown) {
    LinesByFile files;
    // Copies of a template or an inlined function share their lines.
    for (const Group& group : breakdown.groups({Key::line}, false)) {
        if (const CodePlace place = place_of(profile.tables(), group.site); place.line != 0) {
            if (const auto [entry, added] = files[place.file].try_emplace(place.line, group); !added) {
                entry->second.tally += group.tally;
                entry->second.time += group.time;
            }
        }
    }
    return files;
}

/// The largest of a line's shares: of the weight, and beside the wait of loads, of the time and of the stores.
double prominence(const Breakdown& breakdown, const Group& line) {
    return std::max({ratio(line.tally.weight, breakdown.total().weight),
                     ratio(line.time.sum, breakdown.total_time().sum),
                     ratio(line.tally.store_amount.sum, breakdown.total().store_amount.sum)});
}

std::string with_tabs_expanded(std::string_view line) {
    constexpr std::size_t longest_line = 400;
    std::string text;
    for (const char letter : line.substr(0, std::min(line.find_last_not_of(" \t\r") + 1, longest_line))) {
        text += letter == '\t' ? std::string(4 - text.size() % 4, ' ') : std::string(1, letter);
    }
    return text;
}

/// Appends the file's lines, and to `notes` what is amiss with it.
void add_file(const Profile& profile, std::string_view file, const std::map<std::uint64_t, Group>& sampled,
              const SourceMap& source_map, std::vector<SourceLine>& lines, std::vector<std::string>& notes) {
    const std::string path = moved_path(file, source_map);
    const File input = File::try_open(path);
    std::map<std::uint64_t, SourceLine> by_number;
    if (!input || input.size() > largest_file) {
        notes.push_back(
            input ? fmt::format("{} is larger than {}, so its text is not shown.", path, format_size(largest_file))
                  : fmt::format("{} was not found. If the sources have moved, give --source-map OLD=NEW.", path));
    } else {
        const Bytes bytes = input.read_at(0, input.size());
        const std::string_view text = as_text(bytes);
        for (const std::string& line : split(text.substr(0, text.size() - (text.ends_with('\n') ? 1 : 0)), '\n')) {
            by_number[by_number.size() + 1].text = with_tabs_expanded(line);
        }
        if (const std::uint64_t recorded = profile.tables().run.wall_time;
            recorded != 0 && path == file && input.change_time() > recorded) {
            notes.push_back(fmt::format("{} is newer than the recording, so its lines may have moved.", path));
        }
    }
    for (const auto& [number, group] : sampled) {
        by_number[number].group = group;
    }
    for (auto& [number, line] : by_number) {
        lines.push_back({file, number, std::move(line.text), line.group});
    }
}

Report source_report(const Profile& profile, const Breakdown& breakdown, const std::vector<SourceLine>& lines,
                     const std::vector<std::string>& notes) {
    Report report{.title = "Source"};
    report.table = Table::of(lines, [&](Table& table, const SourceLine& line) {
        put_share(table, line.group.tally, breakdown.total(), breakdown.streams());
        show_time_share(table, line.group.time, breakdown.total_time());
        if (line.group.tally.samples == 0 && line.group.time.sum == 0) {
            std::ranges::fill(table.rows.back().cells, Cell());
        }
        table.put("file", "source", Style::place, known(line.file));
        table.subject().line = static_cast<std::uint32_t>(line.number);
        table.put("line", "", Style::number, line.number, ColumnRole::line_number);
        put_object_name(table, "top_object", "top object", profile.objects()[line.group.object]);
        table.put("text", "text", Style::text, known_if(line.text.has_value(), line.text.value_or("")),
                  ColumnRole::source_text);
        put_time_and_amounts(table, line.group.tally, line.group.time, breakdown.total_time(), breakdown.streams());
    });
    report.notes = notes;
    return report;
}

} // namespace

std::string moved_path(std::string_view file, const SourceMap& source_map) {
    for (const auto& [old_folder, new_folder] : source_map) {
        if (const auto rest = std::filesystem::path(file).lexically_relative(old_folder);
            !rest.empty() && *rest.begin() != "..") {
            return (rest == "." ? new_folder : new_folder / rest).string();
        }
    }
    return std::string(file);
}

std::string text_of_line(std::string_view file, std::uint32_t line, const SourceMap& source_map) {
    const File input = line != 0 ? File::try_open(moved_path(file, source_map)) : File();
    if (!input || input.size() > largest_file) {
        return "";
    }
    const std::vector<std::string> lines = split(as_text(input.read_at(0, input.size())), '\n');
    return line <= lines.size() ? with_tabs_expanded(trim(lines[line - 1])) : "";
}

SourceMap::value_type parse_source_mapping(std::string_view text) {
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals == std::string_view::npos) {
        throw Error("'{}' is not OLD=NEW, such as /build/app=/home/me/app", text);
    }
    return {std::filesystem::path(text.substr(0, equals)).lexically_normal(), text.substr(equals + 1)};
}

Report source_file_report(const Profile& profile, const Breakdown& breakdown, const std::string& file,
                          const SourceMap& source_map) {
    std::vector<SourceLine> lines;
    std::vector<std::string> notes;
    add_file(profile, file, sampled_lines(profile, breakdown)[file], source_map, lines, notes);
    return source_report(profile, breakdown, lines, notes);
}

Report source_view(const Profile& profile, const Query& query, const Job& job) {
    constexpr std::size_t context = 2;
    constexpr double worth_showing = 0.01;
    const Breakdown breakdown = Breakdown::of(profile, query.selection, {Key::line}, job);
    const LinesByFile files = sampled_lines(profile, breakdown);
    std::multimap<double, std::string_view, std::greater<>> by_heaviest_line;
    for (const auto& [file, sampled] : files) {
        double heaviest = 0;
        for (const auto& [number, group] : sampled) {
            heaviest = std::max(heaviest, prominence(breakdown, group));
        }
        by_heaviest_line.emplace(heaviest, file);
    }
    const double least = by_heaviest_line.empty() ? 0 : std::min(worth_showing, by_heaviest_line.begin()->first);
    std::vector<SourceLine> shown;
    std::vector<std::string> notes;
    for (auto entry = by_heaviest_line.begin(); entry != by_heaviest_line.upper_bound(least); ++entry) {
        std::vector<SourceLine> lines;
        add_file(profile, entry->second, files.at(entry->second), query.source_map, lines, notes);
        for (std::size_t index = 0; index < lines.size(); ++index) {
            const auto near = std::span(lines)
                                  .first(std::min(index + context + 1, lines.size()))
                                  .subspan(index - std::min(index, context));
            if (std::ranges::any_of(near, [&](const SourceLine& line) {
                    const double share = prominence(breakdown, line.group);
                    return share > 0 && share >= least;
                })) {
                shown.push_back(lines[index]);
            }
        }
    }
    if (breakdown.total().samples == 0) {
        notes.push_back(no_samples_note(profile, query.selection));
    } else if (shown.empty()) {
        notes.emplace_back(
            "No sample has a source line. Build the program with -g, or add debug info with `memsample symbolize`.");
    } else {
        notes.emplace_back(
            "These are the lines with 1% or more, and those around them. --function or --object narrows the shares.");
    }
    Report report = source_report(profile, breakdown, shown, notes);
    describe_streams(report, profile, breakdown.streams());
    return report;
}

} // namespace memsample
