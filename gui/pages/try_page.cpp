#include "pages/try_page.hpp"

#include "models/window_words.hpp"
#include "report/try_view.hpp"

namespace memsample {

TryPage::TryPage(Workspace& workspace) : Page(workspace, "try", "Try") {
    if (workspace.session.contents.can_run_again && workspace.profile()->tables().experiments.size() > 1) {
        controls().addWidget(make_button("measure", "Try again…",
                                         [&workspace] { workspace.run({.task = RunRequest::Task::experiment}); }));
    }
    contents().setSpacing(10);
    contents().addWidget(sentence_);
    contents().addWidget(rows_);
    contents().addWidget(remarks_);
    contents().addStretch();
}

void TryPage::refresh() {
    const Tables& tables = workspace().profile()->tables();
    const std::vector<ExperimentResult> results =
        results_of({tables.experiments.begin(), tables.experiments.end()}, tables.timed_pairs);
    const Report report = try_report(results);
    rows_->set_table(report.table);
    rows_->fit_height_to_rows();
    if (results.empty()) {
        const bool can_run = workspace().session.contents.can_run_again;
        show_message(
            QString(
                "Try measures a fix without an edit of the source: it runs the command in pairs, with and without huge "
                "pages, padding, a pool or another allocator.") +
                (can_run ? "" : " It needs a command that memsample can start again, and this session has none."),
            can_run ? "Try what the findings suggest…" : "",
            [this] { workspace().run({.task = RunRequest::Task::experiment}); });
        return;
    }
    sentence_->setText(shown(try_sentence(results)));
    // These say how to keep a gain, so they are the result, and no caveat.
    QStringList remarks;
    std::ranges::transform(report.notes, std::back_inserter(remarks), in_window_words);
    remarks_->setText(remarks.join("\n\n"));
}

} // namespace memsample
