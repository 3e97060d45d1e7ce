#pragma once

#include "analysis/layout/heatmap.hpp"

#include <QFontMetrics>
#include <QPainter>

namespace memsample {

/// Where a heatmap's bands lie on its y axis, which goes from 0 to 1, and their names and offsets beside it. Every band
/// is at least tall enough to see and to name.
class HeatmapBands {
public:
    HeatmapBands() = default;
    /// `lines` of text fit the plot's height.
    HeatmapBands(const Profile& profile, const AddressAxis& axis, double lines);

    double bottom_of(std::size_t band) const { return edges_[band]; }
    double top_of(std::size_t band) const { return edges_[band + 1]; }
    double y_of(std::size_t band, std::uint64_t address) const;
    // These need a band.
    std::size_t band_at(double y) const;
    std::size_t row_at(double y) const;
    const QString& name_of_band(std::size_t band) const { return names_[band]; }

    /// `area` is the part of the gutter beside the band.
    void draw_gutter(QPainter& painter, std::size_t band, const QRectF& area, const QPalette& palette) const;

private:
    /// Returns the width that they take.
    int draw_offsets(QPainter& painter, std::size_t band, const QRectF& area, std::uint64_t origin) const;
    double length_of_band(std::size_t band) const;

    std::vector<Band> bands_;
    std::vector<double> edges_; ///< each band's bottom, then the last one's top
    std::vector<QString> names_;
    std::vector<std::uint64_t> origins_; ///< from which offsets count
};

} // namespace memsample
