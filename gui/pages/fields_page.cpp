#include "pages/fields_page.hpp"

#include "report/fields_view.hpp"
#include "widgets/colours.hpp"
#include "pages/table_page.hpp"

namespace memsample {
namespace {

constexpr std::uint64_t most_drawn_lines = 12;

} // namespace

FieldsPage::FieldsPage(Workspace& workspace, SourcePane& source) : Page(workspace, "fields") {
    contents().addWidget(rows_, 1);
    contents().addWidget(layout_, 1);
    connect_rows(*rows_, workspace, source);
    rows_->on_current = [this, point_at_source = rows_->on_current](std::size_t row) {
        point_at_source(row);
        show_type(row_types_.at(row));
    };
    layout_->draw = [this](const Canvas& surface) { draw_layout(surface); };
}

void FieldsPage::refresh() {
    compute(
        [](const Profile& profile, const Selection& selection, const Job& job) {
            const FieldBreakdown breakdown = tally_fields(profile, selection, job);
            return std::tuple(fields_report(profile, selection, breakdown), breakdown.fields,
                              heat_of_types(profile.tables(), breakdown));
        },
        [this](auto result) {
            auto& [report, fields, types] = result;
            types_ = std::move(types);
            row_types_.clear();
            std::ranges::transform(fields, std::back_inserter(row_types_), &FieldTally::type);
            shown_ = nullptr;
            rows_->set_table(std::move(report.table));
            set_notes(report.notes);
            layout_->setVisible(!types_.empty());
            show_type(types_.empty() ? 0 : types_.front().type);
        });
}

void FieldsPage::show_type(Id type) {
    const auto found = std::ranges::find(types_, type, &TypeHeat::type);
    if (found == types_.end()) {
        return;
    }
    shown_ = &*found;
    const Tables& tables = workspace().profile()->tables();
    const std::uint64_t size = tables.types[type].size;
    layout_->set_heading(
        shown(fmt::format("{}: {} bytes; {} hot (orange), {} cold (blue), {} of padding{}",
                          fitted(tables.texts[tables.types[type].name], 40), size, shown_->bytes[0], shown_->bytes[1],
                          shown_->bytes[2], size > most_drawn_lines * line_bytes ? "; only its start is drawn" : "")));
    const std::uint64_t lines = std::min((size - 1) / line_bytes + 1, most_drawn_lines);
    std::map<double, QString> rows;
    std::map<double, QString> columns;
    for (std::uint64_t line = 0; line < lines; ++line) {
        rows[static_cast<double>(line) + 0.5] = QString("line %1").arg(line);
    }
    for (unsigned byte = 0; byte <= line_bytes; byte += 8) {
        columns[byte] = QString::number(byte);
    }
    layout_->set_axis(QwtAxis::YLeft, std::max(static_cast<double>(lines), 4.0), 0, rows);
    layout_->set_axis(QwtAxis::XBottom, 0, line_bytes, columns);
    layout_->replot();
}

void FieldsPage::draw_layout(const Canvas& surface) const {
    QPainter& painter = surface.painter;
    for (const TypeHeat::Part& part :
         shown_ != nullptr ? std::span(shown_->parts) : std::span<const TypeHeat::Part>()) {
        const std::uint64_t end = std::min(part.field.offset + part.field.size, most_drawn_lines * line_bytes);
        for (std::uint64_t start = part.field.offset; start < end; start = (start / line_bytes + 1) * line_bytes) {
            const std::uint64_t line = start / line_bytes;
            const QRectF box =
                surface
                    .box(static_cast<double>(start % line_bytes), static_cast<double>(line + 1),
                         static_cast<double>(std::min(end - line * line_bytes, line_bytes)), static_cast<double>(line))
                    .adjusted(1, 1, -1, -1);
            painter.fillRect(box, part.state == TypeHeat::State::padding
                                      ? QBrush(Qt::gray, Qt::BDiagPattern)
                                      : QBrush(part.state == TypeHeat::State::hot ? series_colour(1)
                                                                                  : series_colour(0).lighter(130)));
            painter.setPen(Qt::black);
            painter.drawText(
                box, Qt::AlignCenter,
                fontMetrics().elidedText(shown(part.field.path), Qt::ElideLeft, static_cast<int>(box.width()) - 2));
        }
    }
}

} // namespace memsample
