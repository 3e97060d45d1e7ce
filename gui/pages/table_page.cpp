#include "pages/table_page.hpp"

#include <QLineEdit>
#include <QShortcut>

namespace memsample {
namespace {

std::vector<const char*> key_choices(std::string_view view) {
    if (view == "processes") {
        return {"process", "command", "user", "cgroup", "rank"};
    }
    if (view == "code") {
        return {"line",        "function",    "instruction",     "module",
                "line,object", "line,thread", "function,caller", "function,command"};
    }
    return view == "objects"
               ? std::vector{"object", "object,line", "object,function", "object,thread", "object,command"}
               : std::vector<const char*>();
}

} // namespace

TablePage::TablePage(Workspace& workspace, const char* view, const QString& title, Role role)
    : Page(workspace, view, title), view_(find_view(view)), role_(role) {
    add_controls();
    contents().addWidget(facts_);
    contents().addWidget(rows_, 3);
    contents().addWidget(section_heading_);
    contents().addWidget(section_, 2);
    for (QWidget* const optional : std::initializer_list<QWidget*>{facts_, section_heading_, section_}) {
        optional->hide();
    }
    give_role(*rows_);
    give_role(*section_);
    if (role == Role::detail) {
        follow(Follows::object);
    } else if (role == Role::master) {
        workspace.on_step.add([this] { point_at_focus(); });
    }
}

void TablePage::add_controls() {
    auto* const search = new QLineEdit;
    search->setObjectName("search");
    search->setPlaceholderText("Search");
    search->setClearButtonEnabled(true);
    search->setMaximumWidth(22 * fontMetrics().averageCharWidth());
    connect(search, &QLineEdit::textChanged, this, [this](const QString& text) { rows_->search(text); });
    if (role_ != Role::detail) {
        connect(new QShortcut(QKeySequence::Find, this), &QShortcut::activated, search,
                [search] { search->setFocus(); });
    }
    keys_->setObjectName("keys");
    for (const char* keys : key_choices(view_.name)) {
        keys_->addItem(QString("By ") + QString(keys).replace(",", " and "), keys);
    }
    cache_->setObjectName("cache");
    cache_->setToolTip("The cache for which misses are predicted");
    cache_->addItem("Its own caches");
    for (std::uint64_t bytes = 4 * kib; bytes <= 256 * mib; bytes *= 2) {
        cache_->addItem(shown("Cache of " + format_size(bytes)), qulonglong{bytes});
    }
    controls().addWidget(search);
    for (QComboBox* const choice : {keys_, cache_}) {
        connect(choice, &QComboBox::currentIndexChanged, this, [this] { invalidate(); });
        controls().addWidget(choice);
    }
    keys_->setVisible(keys_->count() > 0);
    cache_->setVisible(role_ == Role::master && workspace().session.contents.exact_accesses);
}

void TablePage::give_role(TableView& view) {
    if (role_ == Role::detail) {
        lead_rows_to_lines(view);
    } else {
        connect_rows(view);
    }
    if (role_ == Role::master) {
        view.on_current = [this, &view](std::size_t row) { workspace().set_focus(Focus::on(view.subject_at(row))); };
    } else if (role_ == Role::owners) {
        view.on_chosen = [this, &view](std::size_t row) {
            workspace().lead_to("heatmap", {}, view.subject_at(row).narrow_to_owner(workspace().selection()));
        };
    }
}

void TablePage::refresh() {
    const std::string by = keys_->currentData().toString().toStdString();
    Query query{.cache = {cache_->currentData().toULongLong()}};
    if (!by.empty()) {
        std::ranges::transform(split(by, ','), std::back_inserter(query.by), parse_enum<Key>);
    }
    compute(
        fmt::format("{} {}", by, query.cache.bytes),
        [make = view_.make, query](const Profile& profile, const Selection& selection, const Job& job) {
            Query own = query;
            own.selection = selection;
            return make(profile, own, job);
        },
        [this](const auto& report) { show_report(*report); });
}

void TablePage::show_report(const Report& report) {
    const auto section = std::ranges::find_if(
        report.more, [](const NamedTable& table) { return !table.heading.empty() && !table.table.rows.empty(); });
    const bool has_section = section != report.more.end();
    section_heading_->setVisible(has_section);
    section_->setVisible(has_section);
    if (has_section) {
        section_heading_->setText(shown(section->heading));
        section_->set_table(section->table);
        // Each table gets room by its rows.
        const auto part_for = [](const Table& rows) {
            return 2 + static_cast<int>(std::min<std::size_t>(rows.rows.size(), 12));
        };
        contents().setStretchFactor(rows_, part_for(report.table));
        contents().setStretchFactor(section_, part_for(section->table));
    }
    facts_->setText(facts_text(report.facts));
    facts_->setVisible(!facts_->text().isEmpty());
    rows_->set_table(report.table);
    rows_->setVisible(!report.table.rows.empty() || !has_section);
    set_notes(report.notes);
    if (report.table.rows.empty() && !has_section) {
        show_empty(report.notes);
    } else if (role_ == Role::master) {
        point_at_focus();
    }
}

void TablePage::point_at_focus() {
    const Focus& focus = workspace().focus();
    const auto is_focus = [&](std::size_t row) {
        const RowSubject& subject = rows_->subject_at(row);
        if (subject.object != 0) {
            return subject.object == focus.object;
        }
        return focus.line != 0 ? subject.line == focus.line && subject.file == focus.file
                               : focus.site != 0 && subject.site == focus.site;
    };
    const auto is_picked = [&](const TableView* view) {
        return std::ranges::any_of(view->selected_rows(),
                                   [&](std::size_t row) { return Focus::on(view->subject_at(row)) == focus; });
    };
    if (is_picked(rows_) || is_picked(section_)) {
        return;
    }
    for (std::size_t row = 0; row < rows_->table().rows.size(); ++row) {
        if (is_focus(row)) {
            rows_->show_row(row);
            return;
        }
    }
    rows_->selectionModel()->clear();
}

} // namespace memsample
