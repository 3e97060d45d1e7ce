#pragma once

#include "pages/page.hpp"
#include "report/overview.hpp"

#include <QScrollArea>

namespace memsample {

/// Where to look first: the verdict, a card for each finding, the top lines and objects, and how to see more.
class OverviewPage : public Page {
public:
    explicit OverviewPage(Workspace& workspace);

    Table table() const override { return streams_; }
    std::vector<QWidget*> picture() const override { return {scroller_->widget()}; }

private:
    struct Result {
        Overview overview;
        std::vector<std::string> lines; ///< the text of each finding's
    };

    void refresh() override;
    void show_overview(const Result& result);
    QLayout* findings_column(const Result& result);
    QLayout* tables_column(const Overview& overview);
    void add_offers(QVBoxLayout& column);
    void add_details(QVBoxLayout& column, const Report& summary);
    void arrange_columns();
    void resizeEvent(QResizeEvent* event) override;

    QScrollArea* scroller_ = new QScrollArea;
    QBoxLayout* columns_ = nullptr;
    Table streams_;
};

} // namespace memsample
