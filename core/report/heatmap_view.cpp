#include "report/heatmap_view.hpp"

#include "analysis/layout/heatmap_maker.hpp"
#include "report/common_columns.hpp"
#include "report/object_columns.hpp"
#include "report/share_words.hpp"
#include "report/views.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <ostream>

namespace memsample {
namespace {

constexpr std::string_view heat_characters = ".:-=+*#@";
/// From dark blue to yellow in the 256-colour palette: it brightens steadily, and has no red against green.
constexpr std::array heat_colours{18, 25, 31, 37, 72, 113, 184, 227};

std::string heat_mark(std::size_t step, bool colour) {
    const char mark = heat_characters[step];
    return colour ? fmt::format("\x1b[38;5;{0};48;5;{0}m{1}\x1b[0m", heat_colours.at(step), mark)
                  : std::string(1, mark);
}

/// Steps of equal ratio from the lightest cell to the heaviest.
class HeatScale {
public:
    explicit HeatScale(const Heatmap& map) { std::tie(low_, high_) = map.weight_range(); }
    std::size_t step(double weight) const {
        const double position = high_ > low_ ? std::log(std::max(weight, low_) / low_) / std::log(high_ / low_) : 0;
        return static_cast<std::size_t>(std::lround(position * (heat_characters.size() - 1)));
    }
    std::string legend(Unit unit, bool colour) const {
        std::string marks;
        for (std::size_t step = 0; step < heat_characters.size(); ++step) {
            marks += heat_mark(step, colour);
        }
        return fmt::format("{} {} {} a cell, on a log scale", amount_text(low_, unit), marks, amount_text(high_, unit));
    }

private:
    double low_ = 0;
    double high_ = 0;
};

/// A mark for each column in which samples are missing; empty if there is none.
std::string gap_marks(const Profile& profile, const Heatmap& map) {
    std::string marks(map.columns, ' ');
    for (const Gap& gap : profile.tables().gaps) {
        const std::uint64_t start = profile.elapsed(gap.start);
        const std::uint64_t end = profile.elapsed(gap.end);
        if (std::size_t hint = 0; end >= map.time.span().begin && start < map.time.span().end) {
            for (std::size_t column = map.column_of(start, hint); column <= map.column_of(end, hint); ++column) {
                marks[column] = gap.kind == GapKind::paused ? '_' : 'X';
            }
        }
    }
    return trim(marks).empty() ? "" : marks;
}

} // namespace

std::string amount_text(double weight, Unit unit) {
    return unit == Unit::time ? format_seconds(weight * to_seconds(1))
                              : fmt::format("{} {}", format_count(static_cast<std::uint64_t>(std::min(weight, 0x1p63))),
                                            name_of(unit));
}

Report heatmap_frame(const Profile& profile, const Selection& selection, const Heatmap& map) {
    Report report{.title = "Heatmap"};
    const std::uint64_t unplaced = map.unplaced;
    describe_streams(report, profile, map.streams);
    if (std::ranges::any_of(map.cells, [](const HeatCell& cell) { return cell.samples > 0 && cell.weight == 0; })) {
        report.notes.push_back(fmt::format(
            "Cells with no part in {}, such as those of stores, are drawn as the coolest.", measure_text(map.streams)));
    }
    report.facts.put("without_address", "", Style::count, unplaced);
    report.more.push_back(gaps_table(profile, selection));
    if (map.axis.rows() == 0) {
        report.notes = {unplaced == 0 ? no_samples_note(profile, selection)
                                      : no_addresses_note(profile.tables().run.imported)};
    } else if (unplaced > 0) {
        report.notes.push_back(
            fmt::format("{} samples have no address, and are not shown; the objects view may still place them.",
                        format_count(unplaced)));
    }
    return report;
}

Report heatmap_view(const Profile& profile, const Query& query, const Job& job) {
    return heatmap_report(profile, query.selection, make_heatmap(profile, query.selection, {}, job));
}

Report heatmap_report(const Profile& profile, const Selection& selection, const Heatmap& map) {
    std::vector<std::pair<std::size_t, std::size_t>> occupied;
    for (std::size_t column = 0; column < map.columns; ++column) {
        for (std::size_t row = 0; row < map.axis.rows(); ++row) {
            if (map.at(row, column).samples > 0) {
                occupied.emplace_back(row, column);
            }
        }
    }
    Report report = heatmap_frame(profile, selection, map);
    report.table = Table::of(occupied, [&](Table& table, std::pair<std::size_t, std::size_t> place) {
        const auto [row, column] = place;
        const bool real = row < map.axis.rows();
        const Band band = real ? map.axis.band_at(row) : Band{};
        const Range addresses = real ? map.axis.addresses_of(row) : Range{};
        const HeatCell cell = real ? map.at(row, column) : HeatCell{};
        table.put("start_s", "from", Style::seconds, to_seconds(map.time_of(column).begin));
        table.put("end_s", "to", Style::seconds, to_seconds(map.time_of(column).end));
        table.put("address_low", "address", Style::address, addresses.begin);
        table.put("address_high", "up to", Style::address, addresses.end);
        table.put("samples", "samples", Style::count, cell.samples);
        put_amount(table, cell.weight, map.streams);
        table.put("pid", "pid", Style::number, known(profile.tables().processes[band.process].pid));
        put_object_name(table, "object", "object", profile.objects()[band.object]);
        table.put("object_id", "", Style::number, known(band.object));
    });
    return report;
}

void draw_heatmap(std::ostream& out, const Profile& profile, const Query& query, const Terminal& terminal,
                  const Job& job) {
    constexpr std::size_t address_width = 14;
    const std::size_t name_width = std::clamp<std::size_t>(terminal.width / 4, 14, 30);
    const std::size_t margin = name_width + 1 + address_width + 1;
    const std::size_t rows = std::clamp<std::size_t>(terminal.height, 28, 72) - 10;
    const Heatmap map = make_heatmap(profile, query.selection,
                                     {std::max(terminal.width, margin + 22) - margin - 2, rows, rows / 4}, job);
    const HeatScale scale(map);

    for (std::size_t row = map.axis.rows(); row-- > 0;) {
        const Band& band = map.axis.band_at(row);
        const bool top = row + 1 == band.first_row + band.rows;
        const std::string name = band.object != 0 ? profile.objects()[band.object].label() : "(others)";
        std::string cells;
        for (std::size_t column = 0; column < map.columns; ++column) {
            const HeatCell& cell = map.at(row, column);
            cells += cell.samples > 0 ? heat_mark(scale.step(cell.weight), terminal.colour) : " ";
        }
        const std::string address =
            top || row == band.first_row ? fmt::format("{:x}", map.axis.addresses_of(row).begin) : "";
        out << fmt::format("{:<{}} {:>{}} {}{}|\n", top ? fitted(name, name_width) : "", name_width,
                           address.size() > address_width ? ".." + address.substr(4) : address, address_width,
                           row == band.first_row ? '+' : '|', cells);
    }
    if (const std::string marks = gap_marks(profile, map); !marks.empty()) {
        out << fmt::format("{:<{}}|{}|\n", "lost (X), paused (_)", margin, marks);
    }
    if (map.axis.rows() > 0) {
        const bool has_weight = std::ranges::any_of(map.cells, [](const HeatCell& cell) { return cell.weight > 0; });
        const std::string start = format_seconds(to_seconds(map.time.span().begin));
        out << fmt::format("{0:{1}}+{0:-<{2}}+\n{0:{1}}{3}{4:>{5}}\n", "", margin, map.columns, start,
                           format_seconds(to_seconds(map.time.span().end)),
                           map.columns + 2 - std::min(start.size(), map.columns))
            << (has_weight ? scale.legend(map.streams.unit, terminal.colour) : "No cell has any weight")
            << ". Gaps are folded at each +.\n";
    }
    write_notes(out, heatmap_frame(profile, query.selection, map).notes, terminal);
}

} // namespace memsample
