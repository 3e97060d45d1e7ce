#pragma once

#include "analysis/layout/heatmap.hpp"
#include "report/table.hpp"

namespace memsample {

/// A row for each cell with samples.
Report heatmap_report(const Profile& profile, const Selection& selection, const Heatmap& map);
/// The same without its rows: what to say beside a picture.
Report heatmap_frame(const Profile& profile, const Selection& selection, const Heatmap& map);

/// A weight in its stream's unit, in words.
std::string amount_text(double weight, Unit unit);

} // namespace memsample
