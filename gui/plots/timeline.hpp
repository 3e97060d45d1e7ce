#pragma once

#include "analysis/messages.hpp"
#include "models/workspace.hpp"
#include "plots/time_plot.hpp"

namespace memsample {

/// Phases, and below them lanes: the samples of each busy thread, and each rank's MPI calls. A click selects a phase or
/// a lane's thread or rank, and a drag a time.
class Timeline : public TimePlot {
public:
    explicit Timeline(Workspace& workspace);

    /// With none, it shows the whole run.
    void show_span(std::optional<Range> span);
    /// It gives up lanes to leave the pages room.
    void fit_to_window(int window_height);
    QStringList lane_names() const;

private:
    struct Lane {
        QString name;
        std::vector<double> density; ///< empty for a lane of messages
        Id thread = 0;
        std::optional<std::uint32_t> rank;
    };

    // Heights are in lanes, downwards from the top of the first. The phases lie above that.
    double phase_top() const;
    void arrange_lanes();
    void add_thread_lanes(const RunActivity& activity, std::size_t room);
    const Phases::Stretch* stretch_at(double seconds) const;
    const Lane* lane_at(double y) const;
    void select_at(QPointF point);
    QString hint_at(QPointF point) const;

    void draw_run(const Canvas& surface) const;
    void draw_lanes(const Canvas& surface) const;
    void draw_gaps_and_windows(const Canvas& surface) const;
    void draw_phases(const Canvas& surface, const Phases& phases) const;
    void draw_selection(const Canvas& surface) const;
    void draw_margins(QPainter& painter) const override;

    Workspace& workspace_;
    double duration_;
    std::size_t most_lanes_ = 5;
    std::vector<Lane> lanes_;
    std::size_t thread_lanes_ = 0; ///< These come first.
    MessageLanes messages_;
    LatestJob job_;
};

} // namespace memsample
