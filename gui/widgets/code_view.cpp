#include "widgets/code_view.hpp"

#include "widgets/colours.hpp"
#include "widgets/small_widgets.hpp"

#include <QHeaderView>
#include <QPainter>
#include <QStyledItemDelegate>
#include <QTextLayout>

namespace memsample {
namespace {

QColor syntax_colour(SyntaxSpan::Kind kind, const QPalette& palette) {
    switch (kind) {
    case SyntaxSpan::Kind::keyword:
        return accent_colour(palette);
    case SyntaxSpan::Kind::literal:
        return is_dark(palette) ? QColor(0xf0, 0xb0, 0x6a) : QColor(0xa3, 0x48, 0x00);
    case SyntaxSpan::Kind::comment:
        break;
    }
    return is_dark(palette) ? QColor(0x8f, 0xb8, 0x8a) : QColor(0x4c, 0x7a, 0x48);
}

} // namespace

/// The usual strong colour of a selected row would hide both the colours of the text and the tint of a share.
class CodeView::Painter : public QStyledItemDelegate {
public:
    explicit Painter(CodeView& view) : QStyledItemDelegate(&view), view_(view) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const bool is_marked = view_.marked_line_ != 0 &&
                               view_.subject_at(static_cast<std::size_t>(index.row())).line == view_.marked_line_;
        painter->fillRect(option.rect, option.palette.base());
        if (option.state.testFlag(QStyle::State_Selected) || is_marked) {
            painter->fillRect(option.rect, translucent(accent_colour(option.palette),
                                                       option.state.testFlag(QStyle::State_Selected) ? 60 : 22));
        }
        if (index.column() == view_.section_of(ColumnRole::source_text)) {
            paint_text(*painter, option, index);
            return;
        }
        QStyleOptionViewItem plain = option;
        plain.state &= ~(QStyle::State_Selected | QStyle::State_HasFocus);
        QStyledItemDelegate::paint(painter, plain, index);
    }

private:
    void paint_text(QPainter& painter, const QStyleOptionViewItem& option, const QModelIndex& index) const {
        QList<QTextLayout::FormatRange> formats;
        for (const SyntaxSpan& span : view_.spans_of(index)) {
            formats.push_back({span.start, span.length});
            formats.back().format.setForeground(syntax_colour(span.kind, option.palette));
        }
        QTextLayout text(index.data().toString(), option.font);
        text.setFormats(formats);
        text.beginLayout();
        const QTextLine line = text.createLine();
        text.endLayout();
        painter.save();
        painter.setClipRect(option.rect, Qt::IntersectClip);
        painter.setPen(option.palette.color(QPalette::Text));
        text.draw(&painter,
                  QPointF(option.rect.left() + 3, option.rect.top() + (option.rect.height() - line.height()) / 2));
        painter.restore();
    }

    CodeView& view_;
};

CodeView::CodeView(const char* object_name) : TableView(object_name) {
    const QFont usual = font();
    setFont(code_font());
    horizontalHeader()->setFont(usual);
    verticalHeader()->setMinimumSectionSize(1);
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 3);
    horizontalHeader()->setResizeContentsPrecision(3000);
    setSortingEnabled(false);
    setItemDelegate(new Painter(*this));
}

void CodeView::set_code(Table table, Language language, std::uint32_t marked_line) {
    reader_ = SyntaxReader(language);
    spans_.clear();
    marked_line_ = marked_line;
    set_table(std::move(table));
}

const std::vector<SyntaxSpan>& CodeView::spans_of(const QModelIndex& index) {
    while (std::ssize(spans_) <= index.row()) {
        spans_.push_back(reader_.read(index.siblingAtRow(static_cast<int>(spans_.size())).data().toString()));
    }
    return spans_[static_cast<std::size_t>(index.row())];
}

} // namespace memsample
