#pragma once

#include <cstddef>

namespace memsample {

/// The t that Student's distribution exceeds, up or down, with this chance. Beyond 200 degrees of freedom it is that
/// of 200, which is within 2% of the normal distribution's.
double student_limit(double chance, std::size_t freedom);

} // namespace memsample
