#pragma once

#include "analysis/layout/heatmap.hpp"

namespace memsample {

Heatmap make_heatmap(const Profile& profile, const Selection& selection, HeatmapShape shape, const Job& job);

/// Whether a preview would be ready much sooner than the whole picture.
bool is_worth_a_preview(const Profile& profile, const Selection& selection, HeatmapShape shape, const Job& job);

} // namespace memsample
