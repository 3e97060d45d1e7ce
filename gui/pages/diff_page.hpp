#pragma once

#include "compare/diff.hpp"
#include "pages/page.hpp"
#include "widgets/plot.hpp"
#include "widgets/table_view.hpp"

#include <QComboBox>

namespace memsample {

/// The sessions and folders on each side of a comparison.
struct DiffSides {
    std::vector<std::filesystem::path> before;
    std::vector<std::filesystem::path> after;
};

/// Pairs of bars for the costliest rows, over a table of all.
class DiffPage : public Page {
public:
    explicit DiffPage(Workspace& workspace);
    Table table() const override { return rows_->table(); }

    void set_sides(DiffSides sides);

private:
    void refresh() override;
    void show_diff(const Diff& diff);
    void draw_bars(const Canvas& surface) const;

    DiffSides sides_;
    QLabel* total_ = plain_label("total");
    QComboBox* view_ = new QComboBox;
    QComboBox* metric_ = new QComboBox;
    Plot* bars_ = new Plot("diff plot");
    TableView* rows_ = new TableView("rows");
    std::vector<CostChange> drawn_;
};

} // namespace memsample
