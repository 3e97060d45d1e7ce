#pragma once

#include "models/qt_text.hpp"
#include "models/workspace.hpp"

#include <QBoxLayout>
#include <QProgressBar>

namespace memsample {

/// One view of the workspace. It follows the selection while it is visible, and catches up when it is shown.
class Page : public QWidget {
public:
    /// `name` is the view's, as `--view` takes it.
    Page(Workspace& workspace, const char* name);

    /// What the page shows, as a table.
    virtual Table table() const = 0;

    /// Computes the page anew, now or when it is next shown.
    void invalidate();

protected:
    virtual void refresh() = 0;

    struct NoPreview {
        std::nullopt_t operator()(const Profile& /*profile*/, const Selection& /*selection*/,
                                  const Job& /*job*/) const {
            return std::nullopt;
        }
    };

    /// Runs `work(profile, selection, job)` in the background, and gives its result to `show`. `work` must not touch
    /// the page. If `preview` returns a result from the same arguments, that is shown meanwhile, with a label that says
    /// so.
    template <class Work, class Show, class Preview = NoPreview>
    void compute(Work work, Show show, Preview preview = {}) {
        notes_->setEnabled(false);
        job_.start([this, work, show, preview, profile = workspace_.profile(),
                    asked = workspace_.selection()](const Job& whole_job, const LatestJob::Post& post) {
            Selection selection = asked;
            const Job job = resolve_selection(selection, *profile, whole_job);
            using Result = decltype(work(*profile, selection, job));
            const auto deliver = [&](Result result, bool is_preview) {
                post([this, show, is_preview, shared = std::make_shared<Result>(std::move(result))] {
                    preview_->setVisible(is_preview);
                    notes_->setEnabled(true);
                    show(std::move(*shared));
                });
            };
            if (std::optional<Result> first = preview(*profile, selection, job.quiet())) {
                deliver(std::move(*first), true);
            }
            deliver(work(*profile, selection, job), false);
        });
    }

    /// Below the contents, after any warnings about the file.
    void set_notes(const std::vector<std::string>& notes);
    Workspace& workspace() const { return workspace_; }
    QVBoxLayout& contents() const { return *contents_; }

    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    Workspace& workspace_;
    QVBoxLayout* contents_ = new QVBoxLayout;
    QLabel* preview_;
    QLabel* notes_ = plain_label("notes");
    QProgressBar* progress_ = new QProgressBar;
    LatestJob job_;
    bool is_stale_ = true;
    bool is_working_ = false;
};

} // namespace memsample
