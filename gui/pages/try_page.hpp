#pragma once

#include "pages/page.hpp"

namespace memsample {

/// The changes that were measured, or the offer to measure some.
class TryPage : public Page {
public:
    explicit TryPage(Workspace& workspace);

    Table table() const override { return rows_->table(); }

private:
    void refresh() override;

    QLabel* sentence_ = bold_label("sentence", "", 1.15);
    TableView* rows_ = new TableView("rows");
    QLabel* remarks_ = plain_label("remarks");
};

} // namespace memsample
