#include "models/workspace.hpp"

namespace memsample {

Workspace::Workspace(OpenSession opened, Selection selection)
    : session(std::move(opened)), history_{{std::move(selection)}} {
    survey_job_.on_progress = [this](double fraction) {
        if (fraction < 1) {
            tasks.advance(this, fraction);
        } else {
            tasks.end(this);
        }
    };
    start_survey();
}

void Workspace::start_survey() {
    is_survey_cancelled_ = false;
    tasks.begin({this, "Finding phases", [this] {
                     survey_job_.cancel();
                     is_survey_cancelled_ = true;
                     on_survey.notify();
                 }});
    survey_job_.start([this, held = profile()](const Job& job, const LatestJob::Post& post) {
        const auto deliver = [&]<class Result>(const Result* Workspace::*member, const Result& result) {
            post([this, member, found = &result] {
                this->*member = found;
                on_survey.notify();
            });
        };
        deliver(&Workspace::activity_,
                held->remember<RunActivity>(job, [&] { return survey_activity(*held, job.part(0, 0.1)); }));
        deliver(&Workspace::phases_, phases_of(*held, job.part(0.1, 1)));
    });
}

void Workspace::select(const Selection& selection) {
    if (selection != this->selection()) {
        lead_to(view(), {}, selection);
    }
}

void Workspace::lead_to(const QString& view, Focus focus, Selection selection) {
    Step next{std::move(selection), std::move(focus), view};
    history_.resize(position_ + 1);
    history_.push_back(std::move(next));
    go(1);
}

void Workspace::set_focus(Focus focus) {
    if (focus != this->focus()) {
        history_[position_].focus = std::move(focus);
        on_step.notify();
    }
}

void Workspace::set_view(const QString& view) {
    history_[position_].view = view;
    on_view.notify();
}

void Workspace::go(int step) {
    if (!can_go(step)) {
        return;
    }
    const QString view_before = view();
    position_ += static_cast<std::size_t>(step);
    if (view() != view_before) {
        on_view.notify();
    }
    on_step.notify();
}

} // namespace memsample
