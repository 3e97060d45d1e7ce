#include "pages/fields_page.hpp"

#include "report/fields_view.hpp"
#include "widgets/colours.hpp"

namespace memsample {
namespace {

constexpr std::uint64_t most_drawn_lines = 12;

} // namespace

FieldsPage::FieldsPage(Workspace& workspace) : Page(workspace, "fields", "Fields") {
    follow(Follows::object);
    auto* const row = new QHBoxLayout;
    row->addWidget(rows_, 4);
    row->addWidget(layout_, 3);
    contents().addLayout(row);
    layout_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
    lead_rows_to_lines(*rows_);
    rows_->on_current = [this](std::size_t index) { show_type(result_->row_types.at(index)); };
    layout_->draw = [this](const Canvas& surface) { draw_layout(surface); };
}

void FieldsPage::refresh() {
    compute(
        "",
        [](const Profile& profile, const Selection& selection, const Job& job) {
            const FieldBreakdown breakdown = tally_fields(profile, selection, job);
            Result result{fields_report(profile, selection, breakdown), {}, heat_of_types(profile.tables(), breakdown)};
            std::ranges::transform(breakdown.fields, std::back_inserter(result.row_types), &FieldTally::type);
            return result;
        },
        [this](const auto& result) {
            result_ = result;
            shown_ = nullptr;
            rows_->set_table(result->report.table);
            set_notes(result->report.notes);
            layout_->setVisible(!result->types.empty());
            show_type(result->types.empty() ? 0 : result->types.front().type);
            if (result->report.table.rows.empty()) {
                show_empty(result->report.notes);
            }
        });
}

void FieldsPage::show_type(Id type) {
    const auto found = std::ranges::find(result_->types, type, &TypeHeat::type);
    if (found == result_->types.end()) {
        return;
    }
    shown_ = &*found;
    const Tables& tables = workspace().profile()->tables();
    const std::uint64_t size = tables.types[type].size;
    layout_->set_heading(shown(fmt::format("{}: {} bytes", fitted(tables.texts[tables.types[type].name], 40), size)));
    layout_->set_axis_title(
        QwtAxis::XBottom,
        shown(fmt::format("{} hot (orange), {} cold (blue), {} of padding{}", shown_->bytes[0], shown_->bytes[1],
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
                                                                                  : series_colour(0).lighter(150)));
            painter.setPen(Qt::black);
            painter.drawText(
                box, Qt::AlignCenter,
                fontMetrics().elidedText(shown(part.field.path), Qt::ElideLeft, static_cast<int>(box.width()) - 2));
        }
    }
}

} // namespace memsample
