#pragma once

#include <QString>

namespace memsample {

/// `light`, `dark` or `system`.
void apply_theme(const QString& theme);

} // namespace memsample
