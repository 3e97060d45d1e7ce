#pragma once

#include "compare/diff.hpp"
#include "pages/page.hpp"
#include "widgets/plot.hpp"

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
    /// Asks for the earlier runs.
    void choose_baseline();
    /// Of the runs on both sides.
    const std::vector<std::string>& warnings() const { return warnings_; }

private:
    void refresh() override;
    void show_diff(const Diff& diff);
    void draw_bars(const Canvas& surface) const;

    DiffSides sides_;
    std::vector<std::string> warnings_;
    QLabel* total_ = bold_label("sentence", "", 1.15);
    QLabel* flaws_ = plain_label("flaws");
    QComboBox* view_ = new QComboBox;
    QComboBox* metric_ = new QComboBox;
    Plot* bars_ = new Plot("diff plot");
    TableView* rows_ = new TableView("rows");
    std::vector<CostChange> drawn_;
};

} // namespace memsample
