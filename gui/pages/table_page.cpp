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
    return {"object", "object,line", "object,function", "object,thread", "object,command"};
}

} // namespace

void connect_rows(TableView& view, Workspace& workspace, SourcePane& source) {
    view.on_current = [&](std::size_t row) {
        if (const RowSubject& subject = view.subject_at(row); subject.line != 0 || subject.object != 0) {
            source.show_focus({subject.file, subject.line, subject.object});
        }
    };
    view.on_chosen = [&](std::size_t row) { workspace.select(view.subject_at(row).narrow(workspace.selection())); };
}

QString facts_text(const Table& facts) {
    QStringList parts;
    for (std::size_t column = 0; column < facts.columns.size(); ++column) {
        if (facts.shows(column)) {
            // Lines may break between facts, but not within a short one.
            QString fact = shown(facts.columns[column].heading + ": " + fitted(facts.display(0, column), 200));
            parts.push_back(fact.size() < 60 ? fact.replace(' ', QChar::Nbsp) : fact);
        }
    }
    return parts.join("  ·  ");
}

TablePage::TablePage(Workspace& workspace, const char* view, SourcePane& source)
    : Page(workspace, view), view_(find_view(view)) {
    auto* const search = new QLineEdit;
    search->setObjectName("search");
    search->setPlaceholderText("Search (Ctrl+F). Double-click a row to select its samples.");
    search->setClearButtonEnabled(true);
    connect(search, &QLineEdit::textChanged, this, [this](const QString& text) { rows_->search(text); });
    connect(new QShortcut(QKeySequence::Find, this), &QShortcut::activated, search, [search] { search->setFocus(); });
    keys_->setObjectName("keys");
    for (const char* keys : key_choices(view_.name)) {
        keys_->addItem(QString("by ") + QString(keys).replace(",", " and "), keys);
    }
    connect(keys_, &QComboBox::currentIndexChanged, this, [this] { invalidate(); });
    cache_->setObjectName("cache");
    cache_->addItem("misses in the machine's caches");
    for (std::uint64_t bytes = 4 * kib; bytes <= 256 * mib; bytes *= 2) {
        cache_->addItem(shown("misses in " + format_size(bytes)), qulonglong{bytes});
    }
    connect(cache_, &QComboBox::currentIndexChanged, this, [this] { invalidate(); });
    auto* const controls = new QHBoxLayout;
    controls->addWidget(search, 1);
    controls->addWidget(keys_);
    controls->addWidget(cache_);
    contents().addLayout(controls);
    keys_->setVisible(view_.takes_keys);
    cache_->setVisible(view_.takes_keys && view_.name != "processes" &&
                       fittest_streams(*workspace.profile(), {}, Purpose::addresses).traits.has_distances);
    contents().addWidget(facts_);
    contents().addWidget(rows_, 3);
    contents().addWidget(section_heading_);
    contents().addWidget(section_, 2);
    connect_rows(*rows_, workspace, source);
    connect_rows(*section_, workspace, source);
}

void TablePage::lead_to_owners(const std::function<void()>& show_heatmap) {
    for (TableView* const view : {rows_, section_}) {
        view->on_chosen = [this, view, show_heatmap](std::size_t row) {
            workspace().select(view->subject_at(row).narrow_to_owner(workspace().selection()));
            show_heatmap();
        };
    }
}

void TablePage::refresh() {
    std::vector<Key> keys;
    std::ranges::transform(split(keys_->currentData().toString().toStdString(), ','), std::back_inserter(keys),
                           parse_enum<Key>);
    compute(
        [make = view_.make, keys, cache_bytes = cache_->currentData().toULongLong()](
            const Profile& profile, const Selection& selection, const Job& job) {
            return make(profile, {.selection = selection, .by = keys, .cache = {cache_bytes}}, job);
        },
        [this](Report report) {
            const auto section = std::ranges::find_if(report.more, [](const NamedTable& table) {
                return !table.heading.empty() && !table.table.rows.empty();
            });
            const bool has_section = section != report.more.end();
            section_heading_->setVisible(has_section);
            section_->setVisible(has_section);
            if (has_section) {
                section_heading_->setText(shown(section->heading));
                section_->set_table(std::move(section->table));
            }
            facts_->setText(facts_text(report.facts));
            facts_->setVisible(!facts_->text().isEmpty());
            rows_->set_table(std::move(report.table));
            set_notes(report.notes);
        });
}

} // namespace memsample
