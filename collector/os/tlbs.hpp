#pragma once

#include "model/machine_records.hpp"

#include <array>
#include <functional>
#include <vector>

namespace memsample {

/// eax, ebx, ecx and edx for a leaf and a subleaf; zeros for a leaf that the processor lacks.
using Cpuid = std::function<std::array<std::uint32_t, 4>(std::uint32_t leaf, std::uint32_t subleaf)>;

/// The TLBs that loads go through. A hypervisor may hide them, and then there are none.
std::vector<Tlb> tlbs_from(const Cpuid& cpuid);
std::vector<Tlb> read_tlbs();

} // namespace memsample
