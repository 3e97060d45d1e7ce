#pragma once

#include "analysis/layout/mappings.hpp"
#include "pages/page.hpp"
#include "widgets/plot.hpp"

namespace memsample {

/// Large mappings: one's hot bytes against its resident ones over time, beside a table of all by offset.
class MappingsPage : public Page {
public:
    explicit MappingsPage(Workspace& workspace);
    Table table() const override { return slices_->table(); }

private:
    struct Result {
        Report report;
        std::vector<MappingUse> uses;
    };

    void refresh() override;
    void plot_mapping(Id object);
    void draw_history(const Canvas& surface) const;
    void draw_looks(const Canvas& surface) const;

    Plot* history_ = new Plot("mapping plot");
    TableView* slices_ = new TableView("rows");
    LegendLine* legend_ = new LegendLine;
    std::shared_ptr<const Result> result_;
    const MappingUse* plotted_ = nullptr;
};

} // namespace memsample
