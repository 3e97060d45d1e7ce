#pragma once

#include "pages/page.hpp"
#include "widgets/code_view.hpp"

namespace memsample {

/// A source file with each line's share. It shows the focus's line, or else the heaviest.
class SourcePage : public Page {
public:
    explicit SourcePage(Workspace& workspace);

    Table table() const override { return lines_->table(); }

    /// The code in question has no source lines.
    std::function<void()> on_no_source = [] {};

private:
    struct Result {
        Report report;
        std::string file; ///< empty if there is none to show
        std::uint32_t line = 0;
        std::string function; ///< that has no source
    };

    static Result find_source(const Profile& profile, const Breakdown& breakdown, const Focus& focus,
                              const SourceMap& source_map);
    void refresh() override;
    void show_result(const Result& result);
    std::filesystem::path present_path() const;
    void edit_line();
    void locate_file();

    LineLabel* file_label_ = new LineLabel("file", Qt::ElideLeft);
    QPushButton* edit_;
    QPushButton* locate_;
    CodeView* lines_ = new CodeView("lines");
    std::string file_;
};

/// The samples by site and object, which the source and the assembly share. The focus's object narrows them, unless it
/// has a place in the code.
std::shared_ptr<const Breakdown> breakdown_for(const Profile& profile, Selection selection, const Focus& focus,
                                               KeptResults& kept, const Job& job);

} // namespace memsample
