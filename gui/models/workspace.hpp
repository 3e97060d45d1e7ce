#pragma once

#include "analysis/phases/phases.hpp"
#include "models/latest_job.hpp"
#include "report/views.hpp"

namespace memsample {

/// An open session and the one selection that drives all its views, with that selection's history.
class Workspace {
public:
    /// Starts to look for phases.
    Workspace(std::shared_ptr<const Profile> profile, Selection selection, SourceMap sources);

    const std::shared_ptr<const Profile>& profile() const { return profile_; }
    /// Null until they have been found.
    const Phases* phases() const { return phases_; }

    const Selection& selection() const { return history_[position_]; }
    void select(const Selection& selection);
    template <class T, class Value> void select(T Selection::*field, Value value) {
        Selection changed = selection();
        changed.*field = std::move(value);
        select(changed);
    }
    /// A `step` of -1 goes back, and 1 forward.
    bool can_go(int step) const { return position_ + static_cast<std::size_t>(step) < history_.size(); }
    void go(int step);

    /// Listeners must live as long as the workspace is used.
    std::vector<std::function<void()>> on_selection;
    std::vector<std::function<void()>> on_phases;
    SourceMap source_map;

private:
    std::shared_ptr<const Profile> profile_;
    const Phases* phases_ = nullptr;
    std::vector<Selection> history_;
    std::size_t position_ = 0;
    LatestJob phase_job_;
};

} // namespace memsample
