#pragma once

#include "models/syntax.hpp"
#include "widgets/table_view.hpp"

namespace memsample {

/// A listing of source or assembly, with its text in colour.
class CodeView : public TableView {
public:
    explicit CodeView(const char* object_name);

    /// The rows of `marked_line` are tinted.
    void set_code(Table table, Language language, std::uint32_t marked_line);

private:
    class Painter;

    /// Those of a row of the text. The rows before it are read first, as they may have begun a comment.
    const std::vector<SyntaxSpan>& spans_of(const QModelIndex& index);

    SyntaxReader reader_{Language::c_like};
    std::vector<std::vector<SyntaxSpan>> spans_;
    std::uint32_t marked_line_ = 0;
};

} // namespace memsample
