#pragma once

#include "pages/page.hpp"
#include "widgets/plot.hpp"

#include <QComboBox>

namespace memsample {

/// The loops that miss one cache most, each split by the cause of its misses.
class MissesPage : public Page {
public:
    explicit MissesPage(Workspace& workspace);

    Table table() const override { return rows_->table(); }

private:
    struct MissingLoop {
        RowSubject subject;
        double misses = 0;
        std::array<Cell, 4> causes;
        std::array<Cell, 3> miss_ratio; ///< with its range
        Cell unhidden;
        Cell page_walks;
    };

    void refresh() override;
    void show_loops(const Report& report);
    void plot_loops();
    void draw_bars(const Canvas& surface) const;

    QComboBox* level_ = new QComboBox;
    LegendLine* legend_ = new LegendLine;
    Plot* bars_ = new Plot("misses plot");
    TableView* rows_ = new TableView("rows");
    std::vector<MissingLoop> drawn_;
};

} // namespace memsample
