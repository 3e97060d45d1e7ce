#include "change/plan.hpp"

#include "base/hook_table.hpp"
#include "base/process.hpp"
#include "protocol/admission.hpp"

namespace memsample::agent {

constinit ActivePlan active_plan;

void activate(const ChangePlan& plan) {
    // No larger request can succeed, and sums of sizes up to this can't overflow.
    constexpr std::uint64_t any_bytes = std::uint64_t{1} << 47;
    // glibc maps a block of this size on its own. Smaller ones lie in its heaps, which get huge pages as a whole.
    constexpr std::uint64_t smallest_mapped_bytes = 128 << 10;
    ActivePlan active{plan.change, plan.is_control, plan.keeps_tally, plan.is_everywhere, false, plan.alignment};
    switch (plan.change) {
    case Change::huge_pages:
        active.watches_thread_heaps = plan.is_everywhere && is_next_the_c_library(Hook::of_malloc);
        active.least_bytes = plan.is_everywhere ? smallest_mapped_bytes : 1;
        active.most_bytes = any_bytes;
        break;
    case Change::align:
        active.most_bytes = any_bytes;
        break;
    case Change::stagger:
        active.least_bytes = smallest_staggered_bytes;
        active.most_bytes = any_bytes;
        break;
    case Change::pool:
        active.most_bytes = largest_pooled_bytes;
        break;
    case Change::none:
    case Change::allocator:
        break;
    }
    active_plan = active;
}

void add_to_tally(Tallied what) {
    channel().change_tally[static_cast<std::size_t>(what)].fetch_add(1, std::memory_order_relaxed);
}

FileIdentity identity_of_binary(const char* loaded_name) {
    // The loader has no name for the program itself.
    return identity_of(*loaded_name != '\0' ? loaded_name : "/proc/thread-self/exe");
}

} // namespace memsample::agent
