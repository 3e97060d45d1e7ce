#include "plots/heatmap_bands.hpp"

#include "models/qt_text.hpp"
#include "models/window_words.hpp"
#include "widgets/colours.hpp"
#include "widgets/plot.hpp"

#include <bit>
#include <set>

namespace memsample {
namespace {

/// Offsets count from the object's start, unless a narrow band lies so far into it that they would need many digits.
std::uint64_t origin_for(const Profile& profile, const Band& band) {
    constexpr std::uint64_t most_lengths_in = 64;
    const std::uint64_t start = std::min(origin_of(profile, band.region, band.lowest_seen), band.low + line_bytes - 1);
    const std::uint64_t length = std::bit_floor(band.last - band.low) * 2;
    return length == 0 || (band.last - start) / most_lengths_in <= length ? start : band.low / length * length;
}

} // namespace

HeatmapBands::HeatmapBands(const Profile& profile, const AddressAxis& axis, double lines)
    : bands_(axis.bands()), edges_{0} {
    const auto least_lines = [](const Band& band) { return band.object != 0 ? 1.25 : 0.4; };
    double spare = lines;
    std::set<Id> processes;
    for (const Band& band : bands_) {
        spare -= least_lines(band);
        processes.insert(band.process);
    }
    processes.erase(0);
    for (const Band& band : bands_) {
        edges_.push_back(edges_.back() + least_lines(band) + std::max(spare, 1.0) * ratio(band.rows, axis.rows()));
        const Process& process = profile.tables().processes[band.process];
        const std::string owner = process.rank_plus_one != 0 ? fmt::format("rank {}: ", process.rank_plus_one - 1)
                                                             : fmt::format("{}: ", process.pid);

        names_.push_back(band.object != 0
                             ? shown((processes.size() > 1 ? owner : "") + brief_name(profile.objects()[band.object]))
                             : "");
        origins_.push_back(origin_for(profile, band));
    }
    const double whole = std::max(edges_.back(), 1.0);
    std::ranges::for_each(edges_, [whole](double& edge) { edge /= whole; });
}

/// Its last row may reach past its last address.
double HeatmapBands::length_of_band(std::size_t band) const {
    const Band& own = bands_[band];
    return own.row_bytes != 0 ? static_cast<double>(own.row_bytes) * static_cast<double>(own.rows)
                              : static_cast<double>(own.last - own.low) + 1;
}

double HeatmapBands::y_of(std::size_t band, std::uint64_t address) const {
    const Band& own = bands_[band];
    // One line has no inside to speak of, and neither has a band that folds several objects.
    const double fraction = own.object == 0 || own.last - own.low < line_bytes
                                ? 0.5
                                : static_cast<double>(address - std::min(address, own.low)) / length_of_band(band);
    return bottom_of(band) + std::min(fraction, 1.0) * (top_of(band) - bottom_of(band));
}

std::size_t HeatmapBands::band_at(double y) const {
    return static_cast<std::size_t>(std::upper_bound(edges_.begin() + 1, edges_.end() - 1, y) - edges_.begin() - 1);
}

std::size_t HeatmapBands::row_at(double y) const {
    const std::size_t band = band_at(y);
    const double fraction = std::clamp((y - bottom_of(band)) / (top_of(band) - bottom_of(band)), 0.0, 1 - 1e-9);
    return bands_[band].first_row + static_cast<std::size_t>(fraction * static_cast<double>(bands_[band].rows));
}

int HeatmapBands::draw_offsets(QPainter& painter, std::size_t band, const QRectF& area, std::uint64_t origin) const {
    constexpr int tick_length = 4;
    const Band& own = bands_[band];
    const QFontMetrics metrics = painter.fontMetrics();
    const double line = metrics.height();
    const std::uint64_t from = own.low - std::min(own.low, origin);
    int widest = 0;
    for (const auto& [offset, text] :
         size_ticks(from, own.last - origin, static_cast<int>(area.height() / (1.5 * line)))) {
        const double fraction =
            (offset + static_cast<double>(static_cast<std::int64_t>(origin - own.low))) / length_of_band(band);
        const double y = area.bottom() - fraction * area.height();
        const double text_top = std::clamp(y - line / 2, area.top(), area.bottom() - line);
        painter.drawLine(QPointF(area.right() - tick_length, y), QPointF(area.right(), y));
        painter.drawText(QRectF(area.left(), text_top, area.width() - tick_length - 2, line), Qt::AlignRight, text);
        widest = std::max(widest, metrics.horizontalAdvance(text) + tick_length + 6);
    }
    return widest;
}

void HeatmapBands::draw_gutter(QPainter& painter, std::size_t band, const QRectF& area, const QPalette& palette) const {
    constexpr int margin = 6;
    const QFontMetrics metrics = painter.fontMetrics();
    const double lines = area.height() / metrics.height();
    painter.setPen(rule_colour(palette));
    painter.drawLine(area.topLeft() + QPointF(margin, 0), area.topRight());
    if (bands_[band].object == 0) {
        return;
    }
    painter.setPen(quiet_text_colour(palette));
    const bool has_offsets = lines >= 3.5 && bands_[band].last - bands_[band].low >= line_bytes;
    const int taken = has_offsets ? draw_offsets(painter, band, area, origins_[band]) : margin;
    const int wide = static_cast<int>(area.width()) - taken - margin;

    // The name may take two lines, and the address from which the offsets count comes below it.
    const QString& name = names_[band];
    QStringList parts{name};
    if (lines >= 2 && metrics.horizontalAdvance(name) > wide) {
        const qsizetype fitting = metrics.elidedText(name, Qt::ElideRight, wide).size() - 1;
        const qsizetype space = name.lastIndexOf(' ', fitting);
        const qsizetype cut = space > fitting / 3 ? space : fitting;
        parts = QStringList{name.left(cut), name.mid(cut).trimmed()};
    }
    const bool has_address = lines >= static_cast<double>(parts.size()) + 1;
    double top = area.center().y() - metrics.height() * static_cast<double>(parts.size() + (has_address ? 1 : 0)) / 2;
    const auto write = [&](const QString& text) {
        painter.drawText(QPointF(margin, top + metrics.ascent()), metrics.elidedText(text, Qt::ElideMiddle, wide));
        top += metrics.height();
    };
    painter.setPen(palette.color(QPalette::WindowText));
    std::ranges::for_each(parts, write);
    if (has_address) {
        painter.setPen(quiet_text_colour(palette));
        write("0x" + QString::number(origins_[band], 16));
    }
}

} // namespace memsample
