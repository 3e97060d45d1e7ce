#pragma once

// The pages of the machine that the agent runs on, for the system calls that take only whole ones.

#include <sys/auxv.h>

#include <cstdint>

namespace memsample::agent {

inline std::uint64_t own_page_bytes() {
    return ::getauxval(AT_PAGESZ);
}

inline std::uint64_t own_page_start(std::uint64_t address) {
    return address & (0 - own_page_bytes());
}

/// The first start of a page that is not below the address.
inline std::uint64_t own_page_ceiling(std::uint64_t address) {
    return own_page_start(address + own_page_bytes() - 1);
}

} // namespace memsample::agent
