#pragma once

#include "scan/stream_choice.hpp"

#include <iosfwd>

namespace memsample {

enum class DumpFormat : std::uint8_t { csv, din };
template <> struct EnumNames<DumpFormat> { static constexpr std::array names{"csv", "din"}; };

/// Writes a line for each selected sample. Returns how many the format could not hold.
std::uint64_t dump_samples(std::ostream& out, const Profile& profile, const Selection& selection, DumpFormat format,
                           const Job& job);

} // namespace memsample
