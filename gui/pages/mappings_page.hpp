#pragma once

#include "analysis/layout/mappings.hpp"
#include "widgets/plot.hpp"
#include "pages/table_page.hpp"

namespace memsample {

/// Large mappings: one's hot bytes against its resident ones over time, over a table of all by offset.
class MappingsPage : public Page {
public:
    MappingsPage(Workspace& workspace, SourcePane& source);
    Table table() const override { return slices_->table(); }

private:
    void refresh() override;
    void plot_mapping(Id object);
    void draw_history(const Canvas& surface) const;

    Plot* history_ = new Plot("mapping plot");
    TableView* slices_ = new TableView("rows");
    std::vector<MappingUse> uses_;
    std::vector<MappingPeriod> periods_; ///< of the plotted one
};

} // namespace memsample
