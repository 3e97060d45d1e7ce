#pragma once

#include "models/qt_text.hpp"
#include "models/workspace.hpp"
#include "widgets/small_widgets.hpp"
#include "widgets/table_view.hpp"

#include <QBoxLayout>
#include <QStackedLayout>

namespace memsample {

/// One view of the workspace. It follows the selection while it is visible, and catches up when it is shown.
class Page : public QWidget {
public:
    /// `name` is the view's, as `--view` takes it.
    Page(Workspace& workspace, const char* name, QString title);

    const QString& title() const { return title_; }
    /// What the page shows, as a table.
    virtual Table table() const = 0;
    /// The widgets that make a picture of it, from the top down.
    virtual std::vector<QWidget*> picture() const { return {stack_->currentWidget()}; }
    const QStringList& notes() const { return info_->notes(); }
    /// Why it shows nothing; empty if it shows something.
    QString why_empty() const { return stack_->currentIndex() != 0 ? message_->text() : QString(); }
    /// Empty unless its work failed.
    const QString& error() const { return error_; }
    /// Its controls and its notes, which whoever holds the page puts beside its tab.
    QWidget* control_row() const { return control_row_; }

    /// Computes the page anew, now or when it is next shown.
    void invalidate();

protected:
    virtual void refresh() = 0;

    /// What of the focus its result depends on.
    enum class Follows : std::uint8_t { nothing, object, focus };
    /// With `object`, the page narrows its selection to that of the focus, and offers a way back to all.
    void follow(Follows what);
    Selection selection() const;

    struct NoPreview {
        std::nullopt_t operator()(const Profile& /*profile*/, const Selection& /*selection*/,
                                  const Job& /*job*/) const {
            return std::nullopt;
        }
    };

    /// Gives `show` a pointer to the result of `work(profile, selection, job)`: at once if it was kept, and otherwise
    /// from the background. `options` must tell apart all else that it depends on. `work` must not touch the page. If
    /// `preview` returns a result from the same arguments, that is shown meanwhile.
    template <class Work, class Show, class Preview = NoPreview>
    void compute(const std::string& options, Work work, Show show, Preview preview = {}) {
        using Result = std::invoke_result_t<Work, const Profile&, const Selection&, const Job&>;
        const std::string key = objectName().toStdString() + " " + options;
        const auto deliver = [this, show](const std::shared_ptr<const Result>& result) {
            show_contents();
            show(result);
            workspace_.on_result.notify();
        };
        if (const auto result = workspace_.kept->find<Result>(key, selection())) {
            stop_work();
            deliver(result);
            return;
        }
        start_work([=, kept = workspace_.kept, profile = workspace_.profile(),
                    asked = selection()](const Job& whole_job, const LatestJob::Post& post) {
            Selection resolved = asked;
            const Job job = resolve_selection(resolved, *profile, whole_job);
            if (std::optional<Result> first = preview(*profile, resolved, job.quiet())) {
                post([deliver, result = std::make_shared<const Result>(std::move(*first))] { deliver(result); });
            }
            post([deliver, result = kept->get(key, asked, [&] { return work(*profile, resolved, job); })] {
                deliver(result);
            });
        });
    }

    /// They go behind the info button.
    void set_notes(const std::vector<std::string>& notes);
    void show_contents();
    /// In place of the contents.
    void show_message(const QString& text, const QString& button = {}, std::function<void()> action = {});
    /// Offers what the session lacks for this view, or else gives the notes as the reason.
    void show_empty(const std::vector<std::string>& notes);
    /// What a row's menu and its double click do. The latter selects the row's samples.
    void connect_rows(TableView& view);
    /// For a table of details: its double click leads to the row's line, where it has one.
    void lead_rows_to_lines(TableView& view);

    Workspace& workspace() const { return workspace_; }
    QVBoxLayout& contents() const { return *contents_; }
    QHBoxLayout& controls() const { return *controls_; }
    /// Otherwise they stand at the right.
    void let_controls_stretch();

    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void follow_step();
    void start_work(LatestJob::Work work);
    void stop_work();

    Workspace& workspace_;
    QString title_;
    QStackedLayout* stack_ = new QStackedLayout(this);
    QVBoxLayout* contents_ = new QVBoxLayout;
    QWidget* control_row_ = new QWidget(this);
    QHBoxLayout* controls_ = new QHBoxLayout;
    InfoButton* info_ = new InfoButton;
    Veil* veil_ = new Veil(*this);
    QToolButton* only_object_ = nullptr;
    QLabel* message_ = plain_label("empty");
    QPushButton* remedy_;
    std::function<void()> on_remedy_;
    QString error_;

    Follows follows_ = Follows::nothing;
    std::pair<Selection, Focus> followed_;
    LatestJob job_;
    bool is_stale_ = true;
    bool is_working_ = false;
};

/// `heading: value`, for each fact that people see.
QString facts_text(const Table& facts);

} // namespace memsample
