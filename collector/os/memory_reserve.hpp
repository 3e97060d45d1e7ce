#pragma once

#include <new>

namespace memsample {

/// Under a limit on memory, holds some back until an allocation fails. That allocation then succeeds after all, and
/// the rest is enough to complete the file. There can be only one at a time.
class MemoryReserve {
public:
    MemoryReserve();
    MemoryReserve(const MemoryReserve&) = delete;
    MemoryReserve& operator=(const MemoryReserve&) = delete;
    ~MemoryReserve();

    /// Holds it back again if it has been used. False if there is no room for that.
    bool renew() const;
    /// Makes it available now.
    static void spend();

private:
    bool is_wanted_ = false;
    std::new_handler earlier_handler_ = nullptr;
};

} // namespace memsample
