#include "app/export.hpp"

#include "pages/page.hpp"
#include "widgets/table_view.hpp"

#include <qwt_plot.h>
#include <qwt_plot_renderer.h>

#include <QBuffer>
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

void paint_vectors(QWidget& widget, QPaintDevice& device) {
    QPainter painter(&device);
    auto* const alone = qobject_cast<QwtPlot*>(&widget);
    const QList<QwtPlot*> plots = alone != nullptr ? QList{alone} : widget.findChildren<QwtPlot*>();
    if (plots.empty() || widget.isWindow()) {
        widget.render(&painter);
        return;
    }
    painter.fillRect(widget.rect(), widget.palette().window());
    for (QwtPlot* const plot : plots) {
        QwtPlotRenderer().render(plot, &painter, QRectF(plot->mapTo(&widget, QPoint()), plot->size()));
    }
    // The notes say how far to trust the plot, so they go with it.
    if (const auto* notes = widget.findChild<QLabel*>("notes")) {
        painter.setFont(notes->font());
        painter.setPen(widget.palette().color(QPalette::WindowText));
        painter.drawText(notes->geometry(), Qt::TextWordWrap, notes->text());
    }
}

/// A plot's is that of its page.
Table table_of(const QWidget& widget) {
    if (const auto* view = dynamic_cast<const TableView*>(&widget)) {
        return view->table();
    }
    if (const auto* page = dynamic_cast<const Page*>(&widget)) {
        return page->table();
    }
    if (widget.parentWidget() == nullptr) {
        throw Error("only a view or a table can be exported as CSV");
    }
    return table_of(*widget.parentWidget());
}

QByteArray picture_of(QWidget& widget, const QString& format) {
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    if (format == "png") {
        widget.grab().save(&buffer, "PNG");
    } else if (format == "svg") {
        QSvgGenerator svg;
        svg.setOutputDevice(&buffer);
        svg.setResolution(widget.logicalDpiX());
        svg.setSize(widget.size());
        svg.setViewBox(widget.rect());
        svg.setTitle("memsample");
        svg.setDescription(widget.objectName());
        paint_vectors(widget, svg);
    } else {
        QPdfWriter pdf(&buffer);
        pdf.setResolution(widget.logicalDpiX());
        pdf.setPageSize(
            QPageSize(QSizeF(widget.size()) / widget.logicalDpiX(), QPageSize::Inch, {}, QPageSize::ExactMatch));
        pdf.setPageMargins({});
        paint_vectors(widget, pdf);
    }
    return buffer.data();
}

} // namespace

void check_export_name(const QString& path) {
    if (!QStringList{"png", "svg", "pdf", "csv"}.contains(format_of(path))) {
        throw Error("cannot export to {}: its name must end in .png, .svg, .pdf or .csv", path.toStdString());
    }
}

void export_view(QWidget& widget, const QString& path) {
    check_export_name(path);
    const bool is_table = format_of(path) == "csv";
    std::ostringstream csv;
    if (is_table) {
        write_csv(csv, table_of(widget));
    }
    QSaveFile file(path);
    if (!file.open(QIODevice::WriteOnly) ||
        file.write(is_table ? QByteArray::fromStdString(csv.str()) : picture_of(widget, format_of(path))) < 0 ||
        !file.commit()) {
        throw Error("cannot write {}: {}", path.toStdString(), file.errorString().toStdString());
    }
}

} // namespace memsample
