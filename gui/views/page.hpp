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

    /// Runs `work(profile, selection, job)` in the background, and gives its result to `show`. On a large
    /// session it first does so with a part of the samples, if it `has_preview`. `work` must not touch the page.
    template <class Work, class Show> void compute(Work work, Show show, bool has_preview = true) {
        constexpr std::uint64_t preview_samples = 1'000'000;
        notes_->setEnabled(false);
        job_.start([this, work, show, has_preview, profile = workspace_.profile(),
                    selection = workspace_.selection()](const Job& job, const LatestJob::Post& post) {
            for (const bool is_preview : {true, false}) {
                Selection wanted = selection;
                wanted.preview_samples = is_preview ? preview_samples : 0;
                if (!is_preview || (has_preview && samples_within(*profile, selection) > 2 * preview_samples)) {
                    post([this, show, is_preview,
                          result =
                              std::make_shared<decltype(work(*profile, wanted, job))>(work(*profile, wanted, job))] {
                        preview_->setVisible(is_preview);
                        notes_->setEnabled(true);
                        show(std::move(*result));
                    });
                }
            }
        });
    }

    /// Below the contents, after any warnings about the file.
    void set_notes(const std::vector<std::string>& notes);
    Workspace& workspace() const { return workspace_; }
    QVBoxLayout& contents() const { return *contents_; }

    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    static std::uint64_t samples_within(const Profile& profile, const Selection& selection);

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
