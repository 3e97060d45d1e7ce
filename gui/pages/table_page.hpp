#pragma once

#include "pages/page.hpp"

#include <QComboBox>

namespace memsample {

/// A view whose report is a table.
class TablePage : public Page {
public:
    /// What its rows do.
    enum class Role : std::uint8_t {
        plain,
        master, ///< The current one becomes the focus, which the views below follow.
        detail, ///< They are those of the focus's object, and lead to their lines.
        owners, ///< A chosen one selects its process, command, user, cgroup or rank, and leads to the heatmap.
    };

    TablePage(Workspace& workspace, const char* view, const QString& title, Role role = Role::plain);

    /// In place of the view's own function.
    void make_report_with(decltype(View::make) make) { view_.make = make; }

    Table table() const override { return rows_->table(); }

private:
    void add_controls();
    void give_role(TableView& view);
    void refresh() override;
    void show_report(const Report& report);
    void point_at_focus();

    View view_;
    Role role_;
    QComboBox* keys_ = new QComboBox(this);
    QComboBox* cache_ = new QComboBox(this);
    QLabel* facts_ = plain_label("facts");
    TableView* rows_ = new TableView("rows");
    QLabel* section_heading_ = bold_label("section heading");
    TableView* section_ = new TableView("section");
};

} // namespace memsample
