#include "pages/overview_page.hpp"

#include "pages/finding_card.hpp"
#include "report/source_view.hpp"

#include <QFormLayout>

namespace memsample {
namespace {

void add_heading(QVBoxLayout& column, const QString& text) {
    column.addSpacing(6);
    column.addWidget(bold_label("heading", text, 1.1));
}

QString headline_for(const std::string& answer) {
    if (answer == "unknown") {
        return "These samples can't tell whether it is memory-bound";
    }
    return answer == "yes" ? "Memory-bound" : "Not memory-bound";
}

} // namespace

OverviewPage::OverviewPage(Workspace& workspace) : Page(workspace, "summary", "Overview") {
    scroller_->setWidgetResizable(true);
    scroller_->setFrameShape(QFrame::NoFrame);
    scroller_->setWidget(new QWidget);
    contents().addWidget(scroller_);
}

void OverviewPage::refresh() {
    compute(
        std::to_string(workspace().session.source_map.size()),
        [source_map = workspace().session.source_map](const Profile& profile, const Selection& selection,
                                                      const Job& job) {
            constexpr std::size_t top_rows = 6;
            Result result{make_overview(profile, {.selection = selection, .top = top_rows}, job)};
            for (const WordedFinding& finding : result.overview.findings) {
                result.lines.push_back(text_of_line(finding.file, finding.line, source_map));
            }
            return result;
        },
        [this](const auto& result) { show_overview(*result); });
}

void OverviewPage::show_overview(const Result& result) {
    const Overview& overview = result.overview;
    const Table& facts = overview.summary.facts;
    streams_ = overview.summary.table;
    auto* const sheet = new QWidget;
    auto* const layout = new QVBoxLayout(sheet);
    layout->addWidget(bold_label("verdict", headline_for(std::get<std::string>(facts.at(0, "memory_bound"))), 1.6));
    layout->addWidget(plain_label("grounds", shown(std::get<std::string>(facts.at(0, "memory_bound_evidence")))));
    columns_ = new QBoxLayout(QBoxLayout::TopToBottom);
    columns_->setSpacing(18);
    columns_->addLayout(findings_column(result));
    columns_->addLayout(tables_column(overview));
    layout->addLayout(columns_);
    layout->addStretch(1);
    arrange_columns();
    // One of its own rows may be what led here.
    QWidget* const old_sheet = scroller_->takeWidget();
    old_sheet->deleteLater();
    scroller_->setWidget(sheet);

    std::vector<std::string> notes = overview.notes;
    notes.insert(notes.end(), overview.method_notes.begin(), overview.method_notes.end());
    set_notes(notes);
}

QLayout* OverviewPage::findings_column(const Result& result) {
    const Overview& overview = result.overview;
    auto* const column = new QVBoxLayout;
    column->setSpacing(8);
    add_heading(*column, "Findings");
    for (std::size_t index = 0; index < overview.findings.size(); ++index) {
        column->addWidget(new FindingCard(workspace(), overview.findings[index], result.lines[index]));
    }
    if (overview.findings.empty()) {
        column->addWidget(plain_label("no findings", overview.code.rows.empty() ? "There are no samples here."
                                                                                : "Nothing stands out to change."));
    }
    column->addStretch();
    return column;
}

QLayout* OverviewPage::tables_column(const Overview& overview) {
    auto* const column = new QVBoxLayout;
    column->setSpacing(6);
    const auto add_table = [&](const char* name, const QString& heading, const Table& table) -> TableView* {
        if (table.rows.empty()) {
            return nullptr;
        }
        auto* const view = new TableView(name);
        view->set_table(table);
        view->fit_height_to_rows();
        lead_rows_to_lines(*view);
        add_heading(*column, heading);
        column->addWidget(view);
        return view;
    };
    Table code = overview.code;
    code.show_only({ColumnRole::function, ColumnRole::source_place, ColumnRole::share, ColumnRole::share_range,
                    ColumnRole::time_share, ColumnRole::amount, ColumnRole::latency, ColumnRole::levels,
                    ColumnRole::object, ColumnRole::pattern});
    add_table("top code", overview.is_by_loop ? "Top loops" : "Top lines", code);
    if (TableView* const objects = add_table("top objects", "Top objects", overview.objects)) {
        objects->on_chosen = [this, objects](std::size_t row) {
            workspace().lead_to("objects", Focus::on(objects->subject_at(row)));
        };
    }
    add_table("top stores", "Top stores", overview.stores);
    add_offers(*column);
    add_details(*column, overview.summary);
    column->addStretch();
    return column;
}

void OverviewPage::add_offers(QVBoxLayout& column) {
    const std::vector<Offer> offers = offers_for(workspace().session.contents);
    if (!offers.empty()) {
        add_heading(column, "To see more");
    }
    for (const Offer& offer : offers) {
        auto* const row = new QHBoxLayout;
        row->addWidget(plain_label("offer", offer.text), 1);
        if (!offer.button.isEmpty()) {
            row->addWidget(
                make_button("take offer", offer.button, [this, request = offer.request] { workspace().run(request); }));
        }
        column.addLayout(row);
    }
}

void OverviewPage::add_details(QVBoxLayout& column, const Report& summary) {
    auto* const details = new QWidget;
    details->setObjectName("details");
    auto* const form = new QFormLayout(details);
    form->setVerticalSpacing(2);
    for (std::size_t fact = 0; fact < summary.facts.columns.size(); ++fact) {
        if (summary.facts.shows(fact)) {
            form->addRow(capitalised(shown(summary.facts.columns[fact].heading)),
                         plain_label("fact", shown(fitted(summary.facts.display(0, fact), 400))));
        }
    }
    auto* const streams = new TableView("streams");
    streams->set_table(summary.table);
    streams->fit_height_to_rows();
    form->addRow(streams);
    details->hide();

    auto* const fold = new QToolButton;
    fold->setObjectName("show details");
    fold->setText("Details of the run");
    fold->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    fold->setArrowType(Qt::RightArrow);
    fold->setAutoRaise(true);
    connect(fold, &QToolButton::clicked, details, [fold, details] {
        fold->setArrowType(details->isHidden() ? Qt::DownArrow : Qt::RightArrow);
        details->setVisible(details->isHidden());
    });
    column.addWidget(fold);
    column.addWidget(details);
}

void OverviewPage::arrange_columns() {
    const bool is_wide = width() > 200 * fontMetrics().averageCharWidth();
    if (columns_ != nullptr) {
        columns_->setDirection(is_wide ? QBoxLayout::LeftToRight : QBoxLayout::TopToBottom);
        columns_->setStretch(0, is_wide ? 4 : 0);
        columns_->setStretch(1, is_wide ? 5 : 0);
    }
}

void OverviewPage::resizeEvent(QResizeEvent* /*event*/) {
    arrange_columns();
}

} // namespace memsample
