#include "pages/summary_page.hpp"

#include "report/overview.hpp"
#include "pages/table_page.hpp"

#include <QHeaderView>
#include <QScrollBar>

namespace memsample {

SummaryPage::SummaryPage(Workspace& workspace, SourcePane& source) : Page(workspace, "summary") {
    QFont bold = font();
    bold.setBold(true);
    verdict_->setFont(bold);
    contents().addWidget(verdict_);
    contents().addWidget(findings_);
    contents().addWidget(code_, 1);
    contents().addWidget(objects_, 1);
    contents().addWidget(stores_heading_);
    contents().addWidget(stores_, 1);
    contents().addWidget(streams_);
    contents().addWidget(facts_);
    connect_rows(*code_, workspace, source);
    connect_rows(*objects_, workspace, source);
    connect_rows(*stores_, workspace, source);
    stores_heading_->setText("Stores");
    stores_heading_->hide();
    stores_->hide();
}

void SummaryPage::refresh() {
    compute([](const Profile& profile, const Selection& selection,
               const Job& job) { return make_overview(profile, {.selection = selection, .top = 20}, job); },
            [this](Overview overview) {
                verdict_->setText(shown(overview.verdict));
                QStringList findings;
                for (const WordedFinding& finding : overview.findings) {
                    findings.push_back("• " + shown(finding.with_command()));
                }
                findings_->setText(findings.join('\n'));
                facts_->setText(facts_text(overview.summary.facts));
                code_->set_table(std::move(overview.code));
                objects_->set_table(std::move(overview.objects));
                stores_heading_->setVisible(!overview.stores.rows.empty());
                stores_->setVisible(!overview.stores.rows.empty());
                stores_->set_table(std::move(overview.stores));
                const int rows = static_cast<int>(std::min<std::size_t>(overview.summary.table.rows.size(), 4));
                streams_->set_table(std::move(overview.summary.table));
                streams_->setFixedHeight(streams_->horizontalHeader()->sizeHint().height() +
                                         rows * streams_->verticalHeader()->defaultSectionSize() +
                                         streams_->horizontalScrollBar()->sizeHint().height() + 4);
                overview.notes.insert(overview.notes.end(), overview.method_notes.begin(), overview.method_notes.end());
                set_notes(overview.notes);
            });
}

} // namespace memsample
