#pragma once

#include "analysis/heap/heap_survey.hpp"
#include "widgets/plot.hpp"

namespace memsample {

/// Call chains from the outermost down, each as wide as its weight. A click zooms in, or on an outer frame back out.
class FlamePlot : public Plot {
public:
    /// `chains` must outlive it.
    explicit FlamePlot(const HeapChains& chains);

    /// `amount_text` names a weight.
    void set_flames(std::vector<Flame> flames, std::function<std::string(double)> amount_text);

private:
    void zoom_to(const Flame& flame);
    const Flame* flame_at(QPointF point) const;
    std::string text_of(const Flame& flame) const;
    void draw_flames(const Canvas& surface) const;

    const HeapChains& chains_;
    std::vector<Flame> flames_;
    std::function<std::string(double)> amount_text_;
};

} // namespace memsample
