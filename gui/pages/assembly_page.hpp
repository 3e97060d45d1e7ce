#pragma once

#include "pages/page.hpp"
#include "widgets/code_view.hpp"

namespace memsample {

/// The instructions of the focus's function, or else of the heaviest, with their shares and their lines.
class AssemblyPage : public Page {
public:
    explicit AssemblyPage(Workspace& workspace);

    Table table() const override { return table_; }

private:
    struct Result {
        Report report;
        Id site = 0;
    };

    void refresh() override;
    void show_result(const Result& result);
    void locate_binary();

    LineLabel* function_ = new LineLabel("function name");
    QPushButton* locate_;
    QLabel* problem_ = plain_label("problem");
    CodeView* rows_ = new CodeView("instructions");
    Table table_;
    unsigned searches_ = 0;
};

} // namespace memsample
