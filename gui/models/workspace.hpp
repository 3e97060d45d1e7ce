#pragma once

#include "analysis/layout/activity.hpp"
#include "analysis/phases/phases.hpp"
#include "models/kept_results.hpp"
#include "models/latest_job.hpp"
#include "models/session_contents.hpp"
#include "models/task_board.hpp"
#include "report/views.hpp"

namespace memsample {

/// What the user points at. It leaves the selection alone, and steers the views that show one thing in detail.
struct Focus {
    Id site = 0;
    Id object = 0;
    std::string file;
    std::uint32_t line = 0;
    QString finding; ///< in a sentence, if one led here

    static Focus on(const RowSubject& subject) { return {subject.site, subject.object, subject.file, subject.line}; }
    bool operator==(const Focus&) const = default;
};

/// A session as it was opened.
struct OpenSession {
    std::filesystem::path path;
    std::shared_ptr<const Profile> profile;
    SessionContents contents;
    SourceMap source_map;
    CodeLister list_code;
};

/// Listeners must live as long as the workspace is used.
class Listeners {
public:
    void add(std::function<void()> listener) { all_.push_back(std::move(listener)); }
    void notify() const {
        std::ranges::for_each(all_, [](const auto& listener) { listener(); });
    }

private:
    std::vector<std::function<void()>> all_;
};

/// An open session, and where the user is in it: the one selection that drives all views, the focus and the view.
class Workspace {
public:
    /// Starts the survey.
    Workspace(OpenSession opened, Selection selection);

    const std::shared_ptr<const Profile>& profile() const { return session.profile; }

    // The survey of the whole run. Each is null until it is known.
    const RunActivity* activity() const { return activity_; }
    const Phases* phases() const { return phases_; }

    bool is_survey_cancelled() const { return is_survey_cancelled_; }
    void start_survey();

    const Selection& selection() const { return history_[position_].selection; }
    const Focus& focus() const { return history_[position_].focus; }
    const QString& view() const { return history_[position_].view; }

    // These make a step that Back undoes.
    void select(const Selection& selection);
    template <class T, class Value> void select(T Selection::*field, Value value) {
        Selection changed = selection();
        changed.*field = std::move(value);
        select(changed);
    }
    void lead_to(const QString& view, Focus focus) { lead_to(view, std::move(focus), selection()); }
    void lead_to(const QString& view, Focus focus, Selection selection);
    /// To its source, or to its instructions if it has no line.
    void lead_to_code(const Focus& focus) {
        lead_to(focus.site != 0 && focus.line == 0 ? "assembly" : "source", focus);
    }

    // These change the present step.
    void set_focus(Focus focus);
    void set_view(const QString& view);

    /// A `step` of -1 goes back, and 1 forward.
    bool can_go(int step) const { return position_ + static_cast<std::size_t>(step) < history_.size(); }
    void go(int step);

    OpenSession session;
    const std::shared_ptr<KeptResults> kept = std::make_shared<KeptResults>();
    TaskBoard tasks;

    Listeners on_step; ///< The selection or the focus has changed.
    Listeners on_view;
    Listeners on_survey;
    Listeners on_result; ///< A view has read rows, and so may have found damage.

    // What the frame around the pages does for them.
    std::function<void(const RunRequest&)> run = [](const RunRequest&) {};
    std::function<void(const QString&)> show_hint = [](const QString&) {};

private:
    struct Step {
        Selection selection;
        Focus focus;
        QString view;
    };

    const RunActivity* activity_ = nullptr;
    const Phases* phases_ = nullptr;

    bool is_survey_cancelled_ = false;
    std::vector<Step> history_;
    std::size_t position_ = 0;
    LatestJob survey_job_;
};

} // namespace memsample
