#include "models/syntax.hpp"

#include <QFileInfo>
#include <QRegularExpression>

#include <array>

namespace memsample {
namespace {

/// Its groups are, in this order: the start of a long comment, a comment, a literal and a keyword.
QRegularExpression tokens_of(const QString& long_comment, const QString& comment, const QString& keywords) {
    const QString literal = R"("(?:\\.|[^"\\])*"|\B'(?:\\.|[^'\\])*'\B|\b\d[\w.']*)";
    return QRegularExpression(QString("(%1)|(%2)|(%3)|(%4)").arg(long_comment, comment, literal, keywords));
}

QString any_word(const char* words) {
    return R"(\b(?:)" + QString(words).replace(' ', '|') + R"()\b)";
}

const QRegularExpression& tokens_of(Language language) {
    const QString never = "(?!)";
    static const std::array by_language{
        tokens_of(
            R"(/\*)", "//.*",
            R"(^\s*#\s*\w+|)" +
                any_word("as auto bool break case catch char class const constexpr continue default defer delete "
                         "do double else enum extern false final float fn for func function go goto if impl import "
                         "in inline int let long loop match mut namespace new nullptr operator package private "
                         "protected pub public range return self short signed sizeof static struct switch template "
                         "this throw trait true try typedef typename union unsigned use using var virtual void "
                         "volatile while")),
        tokens_of(
            R"("{3}|'{3})", "#.*",
            any_word("and as assert async await break class continue def del elif else except False finally for "
                     "from global if import in is lambda None not or pass raise return True try while with yield")),
        tokens_of(never, "!.*",
                  "(?i)" +
                      any_word("allocatable allocate call case character complex contains cycle deallocate dimension "
                               "do else end exit function if implicit integer intent logical module none parameter "
                               "pointer print program real return select subroutine then type use while")),
        tokens_of(never, "<.*>", R"(^\s*(?:(?:lock|rep\w*) )?\w+)")};
    return by_language.at(static_cast<std::size_t>(language));
}

} // namespace

Language language_of(const QString& file) {
    const QString suffix = QFileInfo(file).suffix().toLower();
    if (suffix == "py") {
        return Language::python;
    }
    return QStringList{"f", "for", "f77", "f90", "f95", "f03", "f08"}.contains(suffix) ? Language::fortran
                                                                                       : Language::c_like;
}

std::vector<SyntaxSpan> SyntaxReader::read(const QString& line) {
    std::vector<SyntaxSpan> spans;
    const auto add = [&](qsizetype start, qsizetype end, SyntaxSpan::Kind kind) {
        spans.push_back({static_cast<int>(start), static_cast<int>(end - start), kind});
        return end;
    };
    const auto add_long_comment = [&](qsizetype start, qsizetype text_start) {
        const qsizetype end = line.indexOf(awaited_end_, text_start);
        return add(start, end < 0 ? line.size() : end + std::exchange(awaited_end_, {}).size(),
                   SyntaxSpan::Kind::comment);
    };
    for (qsizetype done = awaited_end_.isEmpty() ? 0 : add_long_comment(0, 0); done < line.size();) {
        const QRegularExpressionMatch token = tokens_of(language_).match(line, done);
        if (!token.hasMatch()) {
            break;
        }
        if (token.hasCaptured(1)) {
            awaited_end_ = token.captured() == "/*" ? "*/" : token.captured();
            done = add_long_comment(token.capturedStart(), token.capturedEnd());
        } else if (token.hasCaptured(2)) {
            done = add(token.capturedStart(), token.capturedEnd(), SyntaxSpan::Kind::comment);
        } else {
            done = add(token.capturedStart(), token.capturedEnd(),
                       token.hasCaptured(3) ? SyntaxSpan::Kind::literal : SyntaxSpan::Kind::keyword);
        }
    }
    return spans;
}

} // namespace memsample
