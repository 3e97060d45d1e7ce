#include "pages/assembly_page.hpp"

#include "models/window_words.hpp"
#include "names/disassembly.hpp"
#include "pages/source_page.hpp"
#include "report/assembly_view.hpp"

#include <QFileDialog>
#include <QPointer>

namespace memsample {
namespace {

/// The focus's own, or the heaviest of its line, or the heaviest of all.
Id site_to_list(const Profile& profile, const Breakdown& breakdown, const Focus& focus) {
    if (focus.site != 0) {
        return focus.site;
    }
    const std::vector<Group> groups = breakdown.groups({Key::instruction}, false);
    const auto of_line = std::ranges::find_if(groups, [&](const Group& group) {
        const CodePlace place = place_of(profile.tables(), group.site);
        return focus.line != 0 && place.line == focus.line && place.file == focus.file;
    });
    if (of_line != groups.end()) {
        return of_line->site;
    }
    return groups.empty() ? 0 : groups.front().site;
}

} // namespace

AssemblyPage::AssemblyPage(Workspace& workspace)
    : Page(workspace, "assembly", "Assembly"),
      locate_(make_button("locate", "Find the binary…", [this] { locate_binary(); })) {
    follow(Follows::focus);
    function_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    controls().addWidget(function_, 1);
    controls().addWidget(locate_);
    let_controls_stretch();
    locate_->hide();
    contents().addWidget(problem_);
    contents().addWidget(rows_, 1);
    rows_->on_chosen = [this](std::size_t row) {
        if (const RowSubject& subject = rows_->subject_at(row); subject.line != 0) {
            this->workspace().lead_to("source", Focus::on(subject));
        }
    };
}

void AssemblyPage::refresh() {
    const Focus& focus = workspace().focus();
    compute(
        fmt::format("{} {} {} {} {}", focus.site, focus.object, focus.line, searches_, focus.file),
        [focus, kept = workspace().kept, list_code = workspace().session.list_code](
            const Profile& profile, const Selection& selection, const Job& job) {
            const std::shared_ptr<const Breakdown> breakdown = breakdown_for(profile, selection, focus, *kept, job);
            const Id site = site_to_list(profile, *breakdown, focus);
            return Result{assembly_report(profile, *breakdown, site, list_code, job.quiet()), site};
        },
        [this](const auto& result) { show_result(*result); });
}

void AssemblyPage::show_result(const Result& result) {
    const Tables& tables = workspace().profile()->tables();
    const Site& site = tables.sites[result.site];
    table_ = result.report.table;
    set_notes(result.report.notes);
    if (table_.rows.empty()) {
        function_->clear();
        show_message("No sample matches the selection.");
        return;
    }
    const bool has_text = table_.at(0, "text").index() != 0;
    const std::string& binary = tables.modules[site.module].path;
    function_->setText(
        shown(short_name(table_.rows.front().subject.function) + " in " + std::string(base_name(binary))));
    problem_->setText(has_text || result.report.notes.empty() ? "" : in_window_words(result.report.notes.front()));
    problem_->setVisible(!problem_->text().isEmpty());
    locate_->setVisible(!has_text && binary.starts_with('/'));

    Table listing = table_;
    blank_unsampled_rows(listing);
    listing.hide({ColumnRole::amount});
    rows_->set_code(std::move(listing), Language::assembly, place_of(tables, result.site).line);
    for (std::size_t row = 0; row < table_.rows.size(); ++row) {
        if (table_.at(row, "offset") == Cell(site.offset)) {
            rows_->show_row(row);
        }
    }
}

void AssemblyPage::locate_binary() {
    const QPointer<AssemblyPage> self(this);
    const QString folder = QFileDialog::getExistingDirectory(window(), "A folder that holds the recorded build");
    if (self && !folder.isEmpty()) {
        workspace().session.list_code = make_code_lister({.debug_dirs = {to_path(folder)}});
        ++searches_;
        invalidate();
    }
}

} // namespace memsample
