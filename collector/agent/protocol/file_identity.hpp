#pragma once

#include <cstdint>

namespace memsample::agent {

/// Tells one file from all others on the machine.
struct FileIdentity {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;

    bool operator==(const FileIdentity&) const = default;
};

} // namespace memsample::agent
