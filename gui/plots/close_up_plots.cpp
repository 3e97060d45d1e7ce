#include "plots/close_up_plots.hpp"

#include "models/qt_text.hpp"
#include "models/window_words.hpp"
#include "profile/loop_map.hpp"
#include "report/writers.hpp"
#include "widgets/colours.hpp"

#include <QBoxLayout>

namespace memsample {
namespace {

/// Of an axis, left free at each end so that no point is cut in half.
constexpr double axis_room = 0.04;

void draw_points(const Canvas& surface, const std::vector<CloseUpPlots::Point>& points) {
    QPainter& painter = surface.painter;
    painter.setRenderHint(QPainter::Antialiasing);
    const double radius = points.size() > 300 && surface.area.width() < 400 ? 1.4 : 1.9;
    // A store mostly follows a load of the same place, so it is a ring around that.
    for (const bool are_stores : {true, false}) {
        for (const CloseUpPlots::Point& point : points) {
            if (point.is_store == are_stores) {
                painter.setPen(are_stores ? QPen(point.colour, 1.2) : QPen(Qt::NoPen));
                painter.setBrush(are_stores ? QBrush() : QBrush(point.colour));
                painter.drawEllipse(surface.at(point.x, point.y), radius + (are_stores ? 0.6 : 0),
                                    radius + (are_stores ? 0.6 : 0));
            }
        }
    }
}

void set_count_axis(Plot& plot, QwtAxisId axis, double count) {
    // With fewer, Qwt would put ticks between the whole numbers.
    count = std::max(count, 4.0);
    plot.set_axis(axis, -axis_room * count, (1 + axis_room) * count, [](double value) {
        return value == std::floor(value) && value >= 0 ? shown(format_count(static_cast<std::uint64_t>(value)))
                                                        : QString();
    });
    plot.setAxisMaxMajor(axis, 4);
    plot.setAxisMaxMinor(axis, 0);
}

/// A sketch must not pass for a measurement.
QString heading_for(const CloseUp& close_up, QString text) {
    text.replace("%1", close_up.basis == CloseUp::Basis::samples ? "sample" : "access");
    return close_up.basis == CloseUp::Basis::sketch ? "Sketch: " + text : capitalised(text);
}

void set_size_axis(Plot& plot, QwtAxisId axis, std::uint64_t bytes) {
    const auto length = static_cast<double>(bytes);
    plot.set_axis(axis, -axis_room * length, (1 + axis_room) * length, size_ticks(0, bytes, 4));
}

} // namespace

CloseUpPlots::CloseUpPlots(const Profile& profile) : profile_(profile) {
    setObjectName("plots");
    auto* const row = new QHBoxLayout(this);
    row->setContentsMargins({});
    for (std::size_t index = 0; index < plots_.size(); ++index) {
        plots_.at(index)->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
        plots_.at(index)->draw = [this, index](const Canvas& surface) {
            surface.painter.setPen(rule_colour(surface.palette));
            for (std::size_t strip = 1; index == 0 && strip < strips_; ++strip) {
                const double y = surface.y_map.transform(static_cast<double>(strip));
                surface.painter.drawLine(QPointF(surface.area.left(), y), QPointF(surface.area.right(), y));
            }
            draw_points(surface, points_.at(index));
        };
        row->addWidget(plots_.at(index), index == 0 ? 6 : 5);
    }
}

/// The main object, and the others in which the loop moves.
std::vector<CloseUpPlots::Strip> CloseUpPlots::strips_of(const CloseUp& close_up) const {
    constexpr std::size_t most_strips = 4;
    constexpr std::size_t lines_of_a_local = 2;
    std::map<Id, Strip> by_object;
    for (const SeenAccess& access : close_up.found.accesses) {
        if (loops_of(profile_).loop_of(access.site) == close_up.found.loop) {
            Strip& strip = by_object.try_emplace(access.object, Strip{access.object}).first->second;
            strip.low = std::min(strip.low, access.address);
            strip.last = std::max(strip.last, access.address);
            strip.lines.insert(access.address / line_bytes);
        }
    }
    std::vector<Strip> strips;
    for (auto& [object, strip] : by_object) {
        if (object == close_up.object ||
            (strip.lines.size() > lines_of_a_local && close_up.basis == CloseUp::Basis::recorded)) {
            strips.push_back(std::move(strip));
        }
    }
    std::ranges::stable_sort(strips, std::greater(), [&](const Strip& strip) {
        return std::pair(strip.object == close_up.object, strip.lines.size());
    });
    strips.resize(std::min(strips.size(), most_strips));
    return strips;
}

CloseUpPlots::SeriesKey CloseUpPlots::series_of(const SeenAccess& access) const {
    const Tables& tables = profile_.tables();
    if (joins_copies_) {
        return {place_of(tables, access.site).line, access.object, tables.sites[access.site].kind};
    }
    return {tables.sites[access.site].offset, tables.sites[access.site].module, tables.sites[access.site].kind};
}

void CloseUpPlots::colour_instructions(const CloseUp& close_up, const std::vector<Strip>& strips) {
    constexpr std::size_t most_coloured = 8;
    const Tables& tables = profile_.tables();
    struct Series {
        SeenAccess example;
        std::size_t accesses = 0;
        std::set<InstructionKey> instructions;
    };
    const auto count_series = [&] {
        std::map<SeriesKey, Series> all;
        for (const SeenAccess& access : close_up.found.accesses) {
            if (std::ranges::count(strips, access.object, &Strip::object) > 0) {
                Series& series = all.try_emplace(series_of(access), Series{access}).first->second;
                ++series.accesses;
                series.instructions.insert(instruction_of(tables, access.site));
            }
        }
        std::vector<Series> list;
        std::ranges::transform(all, std::back_inserter(list), [](const auto& entry) { return entry.second; });
        return list;
    };
    joins_copies_ = false;
    joins_copies_ = count_series().size() > most_coloured;
    std::vector<Series> list = count_series();
    std::ranges::stable_sort(list, std::greater(), [&](const Series& series) {
        return std::pair(series.example.object == close_up.object, series.accesses);
    });
    list.resize(std::min(list.size(), most_coloured));

    colours_.clear();
    legend_.clear();
    for (const Series& series : list) {
        const Site& site = tables.sites[series.example.site];
        const std::uint32_t line = place_of(tables, series.example.site).line;
        const std::string kind = site.kind != AccessKind::unknown ? name_of(site.kind) : "instruction";
        const std::string name =
            series.instructions.size() > 1
                ? fmt::format("{} {}s of {}", series.instructions.size(), kind,
                              fitted(brief_name(profile_.objects()[series.example.object]), 24))
                : fmt::format("{} {:#x}", kind,
                              site.offset + static_cast<std::uint64_t>(tables.modules[site.module].code_shift));
        legend_.emplace_back(series_colour(legend_.size()),
                             shown(name + (line != 0 ? fmt::format(", line {}", line) : "")));
        colours_[series_of(series.example)] = legend_.back().first;
    }
}

CloseUpPlots::Point CloseUpPlots::point_for(const SeenAccess& access, double x, double y) const {
    const auto colour = colours_.find(series_of(access));
    return {x, y, colour != colours_.end() ? colour->second : QColor(Qt::gray),
            profile_.tables().sites[access.site].kind == AccessKind::store};
}

void CloseUpPlots::plot_in_order(const CloseUp& close_up, const std::vector<Strip>& strips) {
    Plot& plot = *plots_[0];
    strips_ = strips.size();
    for (double index = 0; const SeenAccess& access : close_up.found.accesses) {
        const auto strip = std::ranges::find(strips, access.object, &Strip::object);
        if (strip != strips.end() && access.address >= strip->low && access.address <= strip->last) {
            const auto offset = static_cast<double>(access.address - strip->low);
            const double in_strip =
                static_cast<double>(strip - strips.begin()) + 0.08 + 0.84 * ratio(offset, strip->last - strip->low);
            points_[0].push_back(point_for(access, index, strips.size() > 1 ? in_strip : offset));
        }
        ++index;
    }
    plot.set_heading(heading_for(close_up, "address, by %1 number"));
    set_count_axis(plot, QwtAxis::XBottom, static_cast<double>(close_up.found.accesses.size()));
    if (strips.size() == 1) {
        set_size_axis(plot, QwtAxis::YLeft, std::max(strips.front().last - strips.front().low, line_bytes));
        return;
    }
    std::map<double, QString> names;
    for (const Strip& strip : strips) {
        const QString name = shown(brief_name(profile_.objects()[strip.object]));
        names[static_cast<double>(names.size()) + 0.5] =
            fontMetrics().elidedText(name, Qt::ElideRight, 12 * fontMetrics().averageCharWidth()) + "\n" +
            shown(format_size(strip.last - strip.low));
    }
    plot.set_axis(QwtAxis::YLeft, 0, static_cast<double>(strips.size()), names);
}

void CloseUpPlots::plot_folded(const CloseUp& close_up, std::uint64_t pitch) {
    // With fewer rows, one that is swept would fill the plot, and not read as a row.
    constexpr std::uint64_t fewest_rows = 8;
    std::uint64_t rows = fewest_rows;
    for (const FoldedAccess& one : fold_into_rows(profile_, close_up, pitch)) {
        points_[1].push_back(point_for(one.access, static_cast<double>(one.column), static_cast<double>(one.row)));
        rows = std::max(rows, one.row);
    }
    plots_[1]->set_heading(heading_for(close_up, shown(fmt::format("in rows of {} B", format_count(pitch)))));
    set_size_axis(*plots_[1], QwtAxis::XBottom, pitch);
    set_count_axis(*plots_[1], QwtAxis::YLeft, static_cast<double>(rows));
}

void CloseUpPlots::plot_sets(const CloseUp& close_up) {
    const SetUse& use = close_up.set_use;
    for (double index = 0; const SeenAccess& access : close_up.found.accesses) {
        if (loops_of(profile_).loop_of(access.site) == close_up.found.loop) {
            points_[2].push_back(point_for(access, index, static_cast<double>(use.set_of(access.address))));
        }
        ++index;
    }
    plots_[2]->set_heading(heading_for(close_up, "L1 set, by %1 number"));
    set_count_axis(*plots_[2], QwtAxis::XBottom, static_cast<double>(close_up.found.accesses.size()));
    set_count_axis(*plots_[2], QwtAxis::YLeft, static_cast<double>(use.sets));
}

void CloseUpPlots::show_close_up(const CloseUp& close_up, std::uint64_t pitch) {
    points_ = {};
    const std::vector<Strip> strips = strips_of(close_up);
    colour_instructions(close_up, strips);
    plot_in_order(close_up, strips);
    plot_folded(close_up, pitch);
    plot_sets(close_up);
    std::ranges::for_each(plots_, [](Plot* plot) { plot->replot(); });
}

} // namespace memsample
