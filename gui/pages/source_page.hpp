#pragma once

#include "pages/page.hpp"
#include "widgets/table_view.hpp"

namespace memsample {

/// A source file with each line's share. It shows the selection's heaviest line, unless it is pointed elsewhere.
class SourcePane : public Page {
public:
    struct Focus {
        std::string file;
        std::uint64_t line = 0;
        Id object = 0; ///< in place of a line: the heaviest one that touches this
    };

    explicit SourcePane(Workspace& workspace);

    void show_focus(Focus focus);
    Table table() const override { return lines_->table(); }

private:
    void refresh() override;

    QLabel* file_ = plain_label("file");
    TableView* lines_ = new TableView("lines");
    Focus focus_;
    Selection focused_selection_;
};

} // namespace memsample
