#pragma once

#include "pages/page.hpp"

namespace memsample {

/// Where the focus's object comes from, or else the heaviest: the calls that allocated it, or its declaration.
class AllocationPage : public Page {
public:
    explicit AllocationPage(Workspace& workspace);

    Table table() const override { return frames_->table(); }

private:
    struct Result {
        Id object = 0;
        Table frames;
    };

    void refresh() override;
    void show_result(const Result& result);

    QLabel* heading_ = bold_label("heading");
    TableView* frames_ = new TableView("frames");
    Id object_ = 0;
};

} // namespace memsample
