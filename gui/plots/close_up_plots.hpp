#pragma once

#include "analysis/close_up.hpp"
#include "widgets/plot.hpp"

namespace memsample {

/// One stretch of accesses in three ways: in their order, folded into rows, and by the sets of the cache.
class CloseUpPlots : public QWidget {
public:
    explicit CloseUpPlots(const Profile& profile);

    /// It must have accesses. Rows are `pitch` bytes long.
    void show_close_up(const CloseUp& close_up, std::uint64_t pitch);
    /// The instructions' colours and names.
    const std::vector<std::pair<QColor, QString>>& legend() const { return legend_; }

    struct Point {
        double x = 0;
        double y = 0;
        QColor colour;
        bool is_store = false;
    };
    /// Of the three plots, from the left.
    const std::vector<Point>& points(std::size_t plot) const { return points_.at(plot); }

private:
    /// One object's part of the first plot.
    struct Strip {
        Id object = 0;
        std::uint64_t low = UINT64_MAX;
        std::uint64_t last = 0;
        std::set<std::uint64_t> lines;
    };
    using SeriesKey = std::tuple<std::uint64_t, Id, AccessKind>;

    SeriesKey series_of(const SeenAccess& access) const;
    std::vector<Strip> strips_of(const CloseUp& close_up) const;
    void colour_instructions(const CloseUp& close_up, const std::vector<Strip>& strips);
    Point point_for(const SeenAccess& access, double x, double y) const;

    void plot_in_order(const CloseUp& close_up, const std::vector<Strip>& strips);
    void plot_folded(const CloseUp& close_up, std::uint64_t pitch);
    void plot_sets(const CloseUp& close_up);

    const Profile& profile_;
    std::array<Plot*, 3> plots_{new Plot("order plot"), new Plot("folded plot"), new Plot("set plot")};
    std::array<std::vector<Point>, 3> points_;
    std::size_t strips_ = 1;
    /// An unrolled loop has more instructions than there are colours, so those of one line and object then share one.
    bool joins_copies_ = false;
    std::map<SeriesKey, QColor> colours_;
    std::vector<std::pair<QColor, QString>> legend_;
};

} // namespace memsample
