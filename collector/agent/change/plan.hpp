#pragma once

// The change that this process is to make. It is set before any of the program's code runs, and never again.

#include "protocol/change_plan.hpp"

#include <link.h>

namespace memsample::agent {

/// What the hooks ask at every call.
struct ActivePlan {
    Change change = Change::none;
    bool is_control = false;
    bool keeps_tally = false;
    bool is_everywhere = false;
    bool watches_thread_heaps = false;
    std::uint64_t alignment = 0;
    /// The sizes of the blocks that the change is for.
    std::uint64_t least_bytes = 1;
    std::uint64_t most_bytes = 0;
};

#pragma GCC visibility push(hidden)
extern ActivePlan active_plan;
#pragma GCC visibility pop

void activate(const ChangePlan& plan);

void add_to_tally(Tallied what);
inline void tally(Tallied what) {
    if (active_plan.keeps_tally) [[unlikely]] {
        add_to_tally(what);
    }
}

/// Of a binary that the loader has mapped. It makes a system call.
FileIdentity identity_of_binary(const char* loaded_name);

} // namespace memsample::agent
