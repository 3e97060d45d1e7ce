#pragma once

#include "analysis/layout/fields.hpp"
#include "widgets/plot.hpp"
#include "pages/table_page.hpp"

namespace memsample {

/// Samples by member, over the layout of the current row's type, a cache line to a row.
class FieldsPage : public Page {
public:
    FieldsPage(Workspace& workspace, SourcePane& source);

    Table table() const override { return rows_->table(); }

private:
    void refresh() override;
    void show_type(Id type);
    void draw_layout(const Canvas& surface) const;

    TableView* rows_ = new TableView("rows");
    Plot* layout_ = new Plot("layout plot");
    std::vector<Id> row_types_;
    std::vector<TypeHeat> types_;
    const TypeHeat* shown_ = nullptr;
};

} // namespace memsample
