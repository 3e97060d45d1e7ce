#pragma once

#include "analysis/calls/function_tree.hpp"
#include "pages/page.hpp"
#include "plots/flame_plot.hpp"
#include "widgets/tree_view.hpp"

#include <QComboBox>

namespace memsample {

/// The functions by their callers or callees: from a trace's calls, or else from the call chains of samples.
class TreePage : public Page {
public:
    enum class Form : std::uint8_t { top_down, bottom_up, flames };

    TreePage(Workspace& workspace, Form form);

    Table table() const override { return table_; }
    std::vector<QWidget*> picture() const override;

private:
    struct Result {
        Report report;
        std::vector<FlameFrame> frames;
        std::vector<Id> objects; ///< the heaviest, whichever is selected
    };

    static Result from_samples(const Profile& profile, const Selection& selection, Form form, KeptResults& kept,
                               const Job& job);
    static Result from_trace(const Profile& profile, const Selection& selection, Form form, const CallTree& calls,
                             const Job& job);
    static Result from_tree(const Profile& profile, const FunctionTree& tree, const StreamChoice& streams, Form form);

    void refresh() override;
    void show_result(const Result& result);

    Form form_;
    QComboBox* object_ = new QComboBox(this);
    QComboBox* tolerance_ = new QComboBox(this);
    QLabel* facts_ = plain_label("facts");
    TreeView* tree_ = nullptr;    ///< null for flames
    FlamePlot* flames_ = nullptr; ///< null for the others
    Table table_;
};

} // namespace memsample
