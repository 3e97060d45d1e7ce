#include "models/workspace.hpp"

namespace memsample {

Workspace::Workspace(std::shared_ptr<const Profile> profile, Selection selection, SourceMap sources)
    : source_map(std::move(sources)), profile_(std::move(profile)), history_{std::move(selection)} {
    phase_job_.start([this, held = profile_](const Job& job, const LatestJob::Post& post) {
        post([this, found = &phases_of(*held, job)] {
            phases_ = found;
            for (const auto& listener : on_phases) {
                listener();
            }
        });
    });
}

void Workspace::select(const Selection& selection) {
    if (selection != history_[position_]) {
        history_.resize(position_ + 1);
        history_.push_back(selection);
        go(1);
    }
}

void Workspace::go(int step) {
    if (can_go(step)) {
        position_ += static_cast<std::size_t>(step);
        for (const auto& listener : on_selection) {
            listener();
        }
    }
}

} // namespace memsample
