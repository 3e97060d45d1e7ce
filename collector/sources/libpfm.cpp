#include "sources/libpfm.hpp"

#include <perfmon/pfmlib.h>

namespace memsample {

std::optional<EventConfig> encode_with_libpfm(const std::string& name) {
    // The raw encoding, not libpfm's perf_event one: sysfs gives the type, and our own rules the exclude bits.
    constexpr std::uint64_t bits_that_the_kernel_sets = 0x53'0000; // user, kernel, interrupt and enable
    EventConfig config{};
    pfm_pmu_encode_arg_t request{};
    request.codes = config.data();
    request.count = static_cast<int>(config.size());
    request.size = sizeof request;
    const bool found = pfm_initialize() == PFM_SUCCESS &&
                       pfm_get_os_event_encoding(name.c_str(), PFM_PLM3, PFM_OS_NONE, &request) == PFM_SUCCESS;
    pfm_terminate();
    config[0] &= ~bits_that_the_kernel_sets;
    return found ? std::optional(config) : std::nullopt;
}

} // namespace memsample
