#pragma once

#include "pages/page.hpp"
#include "report/reuse_view.hpp"
#include "widgets/plot.hpp"

#include <QComboBox>

namespace memsample {

/// The miss-ratio curve with its band, over the histogram of reuse distances.
class ReusePage : public Page {
public:
    struct NamedCurve {
        std::string name;
        std::size_t colour = 0; ///< among the series, unless it is of a phase
        std::uint32_t phase = 0;
        ReuseCurve curve;
    };

    explicit ReusePage(Workspace& workspace);

    Table table() const override { return table_; }
    /// As `--overlay` names it.
    void set_overlay(const QString& name) { overlay_->setCurrentIndex(overlay_->findData(name)); }

private:
    void refresh() override;
    void show_curves(std::vector<NamedCurve> curves);
    void draw_caches(const Canvas& surface) const;
    void draw_curves(const Canvas& surface) const;
    void draw_histogram(const Canvas& surface) const;
    QColor colour_of(const NamedCurve& curve) const;

    QComboBox* overlay_ = new QComboBox;
    Plot* curve_plot_ = new Plot("miss ratio plot");
    Plot* histogram_plot_ = new Plot("distance plot");
    std::vector<NamedCurve> curves_; ///< the whole selection's comes first
    Table table_;
};

} // namespace memsample
