#pragma once

#include "pages/page.hpp"
#include "plots/close_up_plots.hpp"

#include <QComboBox>
#include <QLineEdit>

namespace memsample {

/// Consecutive accesses of the focus's loop, or else of the heaviest.
class CloseUpPage : public Page {
public:
    explicit CloseUpPage(Workspace& workspace);

    Table table() const override;

private:
    struct Result {
        CloseUp close_up;
        std::string code; ///< the text of the loop's line
    };

    void refresh() override;
    void show_result();
    void list_loops(const CloseUp& close_up);
    /// The one that the user typed, or else the loop's own, or a page.
    std::uint64_t pitch();
    Focus focus_on_loop() const;

    QComboBox* loops_ = new QComboBox;
    QLineEdit* pitch_ = new QLineEdit;
    QPushButton* record_;
    QLabel* sentence_ = bold_label("sentence");
    LineLabel* code_ = new LineLabel("code");
    LineLabel* basis_ = new LineLabel("basis");
    CloseUpPlots* plots_;
    LegendLine* legend_ = new LegendLine;
    std::shared_ptr<const Result> result_;
};

} // namespace memsample
