#include "pages/calls_page.hpp"

#include "report/calls_view.hpp"
#include "pages/table_page.hpp"

#include <QHeaderView>

namespace memsample {
namespace {

/// Each with its heading.
constexpr std::array<std::pair<std::string_view, const char*>, 7> call_columns{{{"function", "function"},
                                                                                {"calls", "calls"},
                                                                                {"accesses", "accesses"},
                                                                                {"share", "share"},
                                                                                {"self_accesses", "own accesses"},
                                                                                {"time_s", "time"},
                                                                                {"self_time_s", "own time"}}};

std::size_t table_row_of(const QTreeWidgetItem& item) {
    return item.data(0, Qt::UserRole).toULongLong();
}

} // namespace

CallsPage::CallsPage(Workspace& workspace, SourcePane& source) : Page(workspace, "calls") {
    tolerance_->setObjectName("tolerance");
    tolerance_->addItem("exact", 0.0);
    for (const int percent : {1, 5, 20}) {
        tolerance_->addItem(QString("merge subtrees within %1%").arg(percent), percent / 100.0);
    }
    connect(tolerance_, &QComboBox::currentIndexChanged, this, [this] {
        tree_ = std::make_shared<Memo>();
        invalidate();
    });
    rows_->setObjectName("tree");
    rows_->setUniformRowHeights(true);
    rows_->setAlternatingRowColors(true);
    rows_->setIndentation(12);
    rows_->setExpandsOnDoubleClick(false);
    for (int index = 0; const auto& [key, heading] : call_columns) {
        rows_->headerItem()->setText(index, heading);
        rows_->headerItem()->setTextAlignment(index, index == 0 ? Qt::AlignLeft : Qt::AlignRight);
        rows_->header()->setSectionResizeMode(index, index == 0 ? QHeaderView::Stretch : QHeaderView::ResizeToContents);
        ++index;
    }
    rows_->header()->setStretchLastSection(false);
    connect(rows_, &QTreeWidget::currentItemChanged, this, [this, &source](const QTreeWidgetItem* item) {
        if (item == nullptr) {
            return;
        }
        if (const RowSubject& subject = table_.rows.at(table_row_of(*item)).subject; subject.line != 0) {
            source.show_focus({subject.file, subject.line});
        }
    });
    connect(rows_, &QTreeWidget::itemActivated, this, [this, &workspace](const QTreeWidgetItem* item) {
        workspace.select(table_.rows.at(table_row_of(*item)).subject.narrow(workspace.selection()));
    });
    auto* const controls = new QHBoxLayout;
    controls->addWidget(facts_, 1);
    controls->addWidget(tolerance_);
    contents().addLayout(controls);
    contents().addWidget(rows_, 1);
}

void CallsPage::refresh() {
    static constexpr std::size_t most_rows = 20'000;
    compute(
        [tree = tree_, tolerance = tolerance_->currentData().toDouble()](const Profile& profile,
                                                                         const Selection& selection, const Job& job) {
            return calls_report(profile,
                                tree->get<CallTree>(job, [&] { return CallTree(profile, tolerance, {}, job); }),
                                {.selection = selection, .top = most_rows}, job.quiet());
        },
        [this](Report report) { show_report(std::move(report)); });
}

void CallsPage::show_report(Report report) {
    constexpr double open_share = 0.1;
    rows_->clear();
    table_ = std::move(report.table);
    std::vector<std::size_t> columns;
    columns.reserve(call_columns.size());
    for (const auto& [key, heading] : call_columns) {
        columns.push_back(static_cast<std::size_t>(std::ranges::find(table_.columns, key, &TableColumn::key) -
                                                   table_.columns.begin()));
    }
    std::vector<QTreeWidgetItem*> chain{rows_->invisibleRootItem()};
    for (std::size_t row = 0; row < table_.rows.size(); ++row) {
        chain.resize(table_.rows[row].subject.in_tree.depth + 1);
        QTreeWidgetItem* const item = chain.emplace_back(new QTreeWidgetItem(chain.back()));
        for (int index = 0; const std::size_t column : columns) {
            item->setText(index, shown(table_.display(row, column)));
            item->setTextAlignment(index, (index == 0 ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignVCenter);
            ++index;
        }
        item->setData(0, Qt::UserRole, qulonglong{row});
        if (table_.rows[row].subject.in_tree.share >= open_share || !workspace().selection().function.empty()) {
            item->setExpanded(true);
        }
    }
    facts_->setText(facts_text(report.facts));
    set_notes(report.notes);
}

} // namespace memsample
