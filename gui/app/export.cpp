#include "app/export.hpp"

#include "models/selection_words.hpp"
#include "widgets/colours.hpp"

#include <QBuffer>
#include <QDateTime>
#include <QFileInfo>
#include <QPainter>
#include <QPdfWriter>
#include <QSaveFile>
#include <QSvgGenerator>

#include <sstream>

namespace memsample {
namespace {

QString format_of(const QString& path) {
    return QFileInfo(path).suffix().toLower();
}

/// The parts as they are on screen, between the title and the notes.
class Sheet {
public:
    explicit Sheet(const Exported& exported) : exported_(exported), first_(*exported.parts.front()) {
        title_font_.setBold(true);
        title_font_.setPointSizeF(1.25 * title_font_.pointSizeF());
        for (const QWidget* const part : exported.parts) {
            size_ = {std::max(size_.width(), part->width()), size_.height() + part->height()};
        }
        if (!exported.title.isEmpty()) {
            head_height_ = QFontMetrics(title_font_).height() + first_.fontMetrics().height() + 2 * margin;
        }
        if (!exported.notes.isEmpty()) {
            notes_height_ = first_.fontMetrics()
                                .boundingRect(QRect(0, 0, text_width(), 0), Qt::TextWordWrap, exported.notes.join(' '))
                                .height() +
                            2 * margin;
        }
        size_.rheight() += head_height_ + notes_height_;
    }

    QSize size() const { return size_; }

    void paint(QPaintDevice& device) const {
        QPainter painter(&device);
        painter.fillRect(QRect({}, size_), first_.palette().window());
        painter.setPen(first_.palette().color(QPalette::WindowText));
        const auto write = [&](const QFont& font, int top, const QString& text) {
            painter.setFont(font);
            painter.drawText(margin, top + QFontMetrics(font).ascent(),
                             QFontMetrics(font).elidedText(text, Qt::ElideMiddle, text_width()));
        };
        write(title_font_, margin, exported_.title);
        write(first_.font(), margin + QFontMetrics(title_font_).height(), exported_.subtitle);
        // The notes say how far to trust a plot, so they go with it.
        painter.drawText(QRect(margin, size_.height() - notes_height_ + margin, text_width(), notes_height_),
                         Qt::TextWordWrap, exported_.notes.join(' '));
        painter.translate(0, head_height_);
        for (QWidget* const part : exported_.parts) {
            part->render(&painter, {}, {}, QWidget::DrawChildren);
            painter.translate(0, part->height());
        }
    }

private:
    static constexpr int margin = 8;

    int text_width() const { return size_.width() - 2 * margin; }

    const Exported& exported_;
    const QWidget& first_;
    QFont title_font_ = first_.font();
    QSize size_{0, 0};
    int head_height_ = 0;
    int notes_height_ = 0;
};

QByteArray picture_of(const Exported& exported, const QString& format) {
    const Sheet sheet(exported);
    const QWidget& first = *exported.parts.front();
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    if (format == "png") {
        QPixmap picture(sheet.size() * first.devicePixelRatioF());
        picture.setDevicePixelRatio(first.devicePixelRatioF());
        sheet.paint(picture);
        picture.save(&buffer, "PNG");
    } else if (format == "svg") {
        QSvgGenerator svg;
        svg.setOutputDevice(&buffer);
        svg.setResolution(first.logicalDpiX());
        svg.setSize(sheet.size());
        svg.setViewBox(QRect({}, sheet.size()));
        // Qt writes these two into the file as they are.
        svg.setTitle(exported.title.toHtmlEscaped());
        svg.setDescription(exported.subtitle.toHtmlEscaped());
        sheet.paint(svg);
    } else {
        QPdfWriter pdf(&buffer);
        pdf.setTitle(exported.title);
        pdf.setResolution(first.logicalDpiX());
        pdf.setPageSize(
            QPageSize(QSizeF(sheet.size()) / first.logicalDpiX(), QPageSize::Inch, {}, QPageSize::ExactMatch));
        pdf.setPageMargins({});
        sheet.paint(pdf);
    }
    return buffer.data();
}

QString subtitle_for(const Workspace& workspace) {
    const Run& run = workspace.profile()->tables().run;
    QStringList parts{shown(run.subject())};
    if (run.wall_time != 0) {
        parts
            << QDateTime::fromSecsSinceEpoch(static_cast<qint64>(run.wall_time / second)).toString("yyyy-MM-dd HH:mm");
    }
    for (const SelectionPart& part : parts_of(*workspace.profile(), workspace.selection())) {
        parts << shown(part.text);
    }
    parts.removeAll(QString());
    return parts.join("  ·  ");
}

} // namespace

Exported exported_view(const Workspace& workspace, const Page& page, QWidget* part) {
    Exported exported{part != nullptr ? std::vector{part} : page.picture(), [&page] { return page.table(); },
                      page.title() + ": " + shown(workspace.session.path.filename().string()), subtitle_for(workspace)};
    if (const auto* const rows = dynamic_cast<const TableView*>(part)) {
        exported.table = [rows] { return rows->table(); };
    }
    std::ranges::transform(workspace.profile()->session().warnings(), std::back_inserter(exported.notes), shown);
    exported.notes << page.notes();
    return exported;
}

void check_export_name(const QString& path) {
    if (!QStringList{"png", "svg", "pdf", "csv"}.contains(format_of(path))) {
        throw Error("cannot export to {}: its name must end in .png, .svg, .pdf or .csv", path.toStdString());
    }
}

void export_view(const Exported& exported, const QString& path) {
    check_export_name(path);
    const bool is_table = format_of(path) == "csv";
    if (is_table && !exported.table) {
        throw Error("only a view or a table can be exported as CSV");
    }
    std::ostringstream csv;
    if (is_table) {
        write_csv(csv, exported.table());
    }
    QSaveFile file(path);
    if (!file.open(QIODevice::WriteOnly) ||
        file.write(is_table ? QByteArray::fromStdString(csv.str()) : picture_of(exported, format_of(path))) < 0 ||
        !file.commit()) {
        throw Error("cannot write {}: {}", path.toStdString(), file.errorString().toStdString());
    }
}

} // namespace memsample
