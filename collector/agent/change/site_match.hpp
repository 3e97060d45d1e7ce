#pragma once

// Whether a request for memory comes from the planned site. It takes no lock, and makes a system call only when it
// first meets one of the site's addresses.

#include "change/plan.hpp"

namespace memsample::agent {

/// What a hook's frame pointer points at.
struct HookFrame {
    std::uint64_t saved_frame_pointer;
    std::uint64_t return_address;
};

/// For use in the hook itself.
#define HOOK_FRAME static_cast<const HookFrame*>(__builtin_frame_address(0))

/// Before the plan is active.
void learn_site(const ChangePlan& plan);

bool is_called_from_site(const HookFrame* hook);

/// Whether to change a request of this size. A control does the same work, and never does.
[[gnu::always_inline]] inline bool is_chosen(std::uint64_t size, const HookFrame* hook) {
    const bool has_size = size >= active_plan.least_bytes && size <= active_plan.most_bytes;
    if ((!has_size && !active_plan.keeps_tally) || !(active_plan.is_everywhere || is_called_from_site(hook))) {
        return false;
    }
    tally(Tallied::request);
    return has_size && !active_plan.is_control;
}

} // namespace memsample::agent
