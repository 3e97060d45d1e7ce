#pragma once

#include <QString>

#include <vector>

namespace memsample {

enum class Language : std::uint8_t { c_like, python, fortran, assembly };

/// By the end of a file's name.
Language language_of(const QString& file);

struct SyntaxSpan {
    enum class Kind : std::uint8_t { keyword, literal, comment };

    int start = 0;
    int length = 0;
    Kind kind = Kind::keyword;

    bool operator==(const SyntaxSpan&) const = default;
};

/// Finds what to colour in the lines of one file, which must come in their order.
class SyntaxReader {
public:
    explicit SyntaxReader(Language language) : language_(language) {}

    std::vector<SyntaxSpan> read(const QString& line);

private:
    Language language_;
    QString awaited_end_; ///< of a comment that an earlier line began
};

} // namespace memsample
