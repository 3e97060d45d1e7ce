#include "pages/source_page.hpp"

#include "report/source_view.hpp"
#include "widgets/editor.hpp"

#include <QFileDialog>
#include <QPointer>

namespace memsample {

std::shared_ptr<const Breakdown> breakdown_for(const Profile& profile, Selection selection, const Focus& focus,
                                               KeptResults& kept, const Job& job) {
    if (focus.object != 0 && focus.site == 0 && focus.line == 0) {
        selection.object = std::to_string(focus.object);
    }
    return kept.get("breakdown", selection, [&] { return Breakdown::of(profile, selection, {Key::line}, job); });
}

SourcePage::SourcePage(Workspace& workspace)
    : Page(workspace, "source", "Source"), edit_(make_button("edit", "Open in editor", [this] { edit_line(); })),
      locate_(make_button("locate", "Find the file…", [this] { locate_file(); })) {
    follow(Follows::focus);
    file_label_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    controls().addWidget(file_label_, 1);
    controls().addWidget(locate_);
    controls().addWidget(edit_);
    let_controls_stretch();
    locate_->hide();
    contents().addWidget(lines_, 1);
    lines_->on_chosen = [this](std::size_t /*row*/) { edit_->click(); };
}

SourcePage::Result SourcePage::find_source(const Profile& profile, const Breakdown& breakdown, const Focus& focus,
                                           const SourceMap& source_map) {
    Result result{.file = focus.file, .line = focus.line};
    if (focus.line == 0) {
        const std::vector<Group> groups = focus.site == 0 ? breakdown.groups({Key::line}, false) : std::vector<Group>();
        const Id site = groups.empty() ? focus.site : groups.front().site;
        const CodePlace place = place_of(profile.tables(), site);
        result = {.file = std::string(place.line != 0 ? place.file : ""),
                  .line = place.line,
                  .function = site != 0 ? plain_name(place.label()) : ""};
    }
    if (!result.file.empty()) {
        result.report = source_file_report(profile, breakdown, result.file, source_map);
        result.report.table.show_only({ColumnRole::share, ColumnRole::time_share, ColumnRole::source_text});
        for (TableColumn& column : result.report.table.columns) {
            column.heading = column.role == ColumnRole::line_number ? "line" : column.heading;
        }
    }
    return result;
}

void SourcePage::refresh() {
    const Focus& focus = workspace().focus();
    compute(
        fmt::format("{} {} {} {} {}", focus.site, focus.object, focus.line, workspace().session.source_map.size(),
                    focus.file),
        [focus, kept = workspace().kept, source_map = workspace().session.source_map](
            const Profile& profile, const Selection& selection, const Job& job) {
            return find_source(profile, *breakdown_for(profile, selection, focus, *kept, job), focus, source_map);
        },
        [this](const auto& result) { show_result(*result); });
}

void SourcePage::show_result(const Result& result) {
    file_ = result.file;
    const bool is_found = !file_.empty() && File::try_open(present_path());
    file_label_->setText(file_.empty() ? "" : shown(present_path().string() + (is_found ? "" : " was not found")));
    edit_->setVisible(is_found);
    locate_->setVisible(!file_.empty() && !is_found);
    set_notes(result.report.notes);
    lines_->set_code(result.report.table, language_of(shown(file_)), result.line);
    if (file_.empty() && result.function.empty()) {
        show_message("No sample matches the selection.");
    } else if (file_.empty()) {
        show_message(shown(result.function) + " has no source lines, since its binary has no debug info.",
                     "Show its instructions", [this] { workspace().set_view("assembly"); });
        on_no_source();
    }
    for (std::size_t row = 0; row < lines_->table().rows.size(); ++row) {
        if (lines_->subject_at(row).line == result.line) {
            lines_->show_row(row);
        }
    }
}

std::filesystem::path SourcePage::present_path() const {
    return moved_path(file_, workspace().session.source_map);
}

void SourcePage::edit_line() {
    const std::vector<std::size_t> rows = lines_->selected_rows();
    if (File::try_open(present_path())) {
        open_in_editor(window(), present_path(), rows.empty() ? 1 : lines_->subject_at(rows.front()).line);
    }
}

/// The other sources have most likely moved with it.
void SourcePage::locate_file() {
    const QPointer<SourcePage> self(this);
    std::filesystem::path now =
        to_path(QFileDialog::getOpenFileName(window(), "Where is " + shown(base_name(file_)) + "?"));
    if (!self || now.empty()) {
        return;
    }
    std::filesystem::path then = file_;
    while (then.filename() == now.filename() && then.parent_path().has_relative_path() &&
           now.parent_path().has_relative_path()) {
        then = then.parent_path();
        now = now.parent_path();
    }
    SourceMap& source_map = workspace().session.source_map;
    source_map.insert(source_map.begin(), {then, now});
    invalidate();
}

} // namespace memsample
