#pragma once

#include <new>

namespace memsample {

/// Under a limit on memory, holds some back until an allocation fails. That allocation then succeeds after all, and
/// the rest is enough to complete the file. There can be only one at a time.
class MemoryReserve {
public:
    /// Create it before starting threads.
    MemoryReserve();
    MemoryReserve(const MemoryReserve&) = delete;
    MemoryReserve& operator=(const MemoryReserve&) = delete;
    ~MemoryReserve();

    /// Holds it back, unless it is held already. False if it has been used, and there is no room for it any more.
    bool renew();
    /// For a thread whose work can be given up: its allocations fail, and leave the reserve alone.
    static void forgo_on_this_thread();
    /// Makes it available now.
    static void spend();

private:
    bool is_wanted_ = false;
    bool was_held_ = false;
    std::new_handler earlier_handler_ = nullptr;
};

} // namespace memsample
