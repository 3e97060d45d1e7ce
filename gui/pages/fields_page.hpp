#pragma once

#include "analysis/layout/fields.hpp"
#include "pages/page.hpp"
#include "widgets/plot.hpp"

namespace memsample {

/// Samples by member, beside the layout of the current row's type, a cache line to a row.
class FieldsPage : public Page {
public:
    explicit FieldsPage(Workspace& workspace);

    Table table() const override { return rows_->table(); }

private:
    struct Result {
        Report report;
        std::vector<Id> row_types;
        std::vector<TypeHeat> types;
    };

    void refresh() override;
    void show_type(Id type);
    void draw_layout(const Canvas& surface) const;

    TableView* rows_ = new TableView("rows");
    Plot* layout_ = new Plot("layout plot");
    std::shared_ptr<const Result> result_;
    const TypeHeat* shown_ = nullptr;
};

} // namespace memsample
