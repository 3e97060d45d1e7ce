#include "pages/table_page.hpp"

#include "profile/code_map.hpp"
#include "report/common_columns.hpp"
#include "report/source_view.hpp"

#include <QFontDatabase>

namespace memsample {

SourcePane::SourcePane(Workspace& workspace) : Page(workspace, "source") {
    lines_->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    lines_->setSortingEnabled(false);

    contents().addWidget(file_);
    contents().addWidget(lines_, 1);
}

void SourcePane::show_focus(Focus focus) {
    focus_ = std::move(focus);
    focused_selection_ = workspace().selection();
    invalidate();
}

void SourcePane::refresh() {
    const Focus asked = focused_selection_ == workspace().selection() ? focus_ : Focus{};
    compute(
        [asked, source_map = workspace().source_map](const Profile& profile, Selection selection, const Job& job) {
            selection.object = asked.object != 0 ? std::to_string(asked.object) : selection.object;
            const Breakdown breakdown = Breakdown::of(profile, selection, {Key::line}, job);
            Focus focus = asked;
            const std::vector<Group> groups =
                focus.file.empty() ? breakdown.groups({Key::line}, false) : std::vector<Group>();
            if (const CodePlace top = place_of(profile.tables(), groups.empty() ? 0 : groups.front().site);
                top.line != 0) {
                focus = {std::string(top.file), top.line};
            } else if (focus.file.empty()) {
                return std::pair(
                    focus,
                    Report{.notes = {groups.empty() ? "There are no samples."
                                                    : top.label() + " has no source lines. Build it with -g, or add "
                                                                    "its debug info with `memsample symbolize`."}});
            }
            Report report = source_file_report(profile, breakdown, focus.file, source_map);

            report.table.show_only({ColumnRole::share, ColumnRole::time_share, ColumnRole::source_text});
            for (TableColumn& column : report.table.columns) {
                column.heading = column.role == ColumnRole::line_number ? "line" : column.heading;
            }
            return std::pair(focus, std::move(report));
        },
        [this](std::pair<Focus, Report> result) {
            // With nothing to show, the reason goes first.
            const bool has_file = !result.first.file.empty();
            file_->setText(shown(has_file ? result.first.file : result.second.notes.front()));
            set_notes(has_file ? result.second.notes : std::vector<std::string>());
            lines_->set_table(std::move(result.second.table));
            lines_->resizeColumnToContents(lines_->model()->columnCount() - 1);
            for (std::size_t row = 0; row < lines_->table().rows.size(); ++row) {
                if (lines_->subject_at(row).line == result.first.line) {
                    lines_->show_row(row);
                }
            }
        });
}

} // namespace memsample
