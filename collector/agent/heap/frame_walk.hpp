#pragma once

// One step up the calling thread's stack, with no frame pointers, no lock and no allocation. It is all inline, since
// the program's stack may have little room for further frames.

#include "base/process.hpp"
#include "heap/allocation_call.hpp"
#include "heap/frame_rule.hpp"
#include "heap/stack_bounds.hpp"
#include "support/page_size.hpp"

#include <dlfcn.h>

namespace memsample::agent {

/// A rule and the high bits of its pc in one word, so that threads can share it.
struct KnownRule {
    static constexpr unsigned index_bits = 12;

    std::uint64_t tag : 36;
    std::uint64_t base : 3;
    std::int64_t offset_words : 17;
    std::uint64_t saved_words : 7;
    std::uint64_t is_own : 1;
};

inline std::array<std::atomic<std::uint64_t>, 1 << KnownRule::index_bits> known_rules;

/// It would be most of a frame.
inline constinit thread_local dl_find_object binary_of_rule{};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
/// `is_own` is set for the agent's code, other than its allocation calls.
[[gnu::always_inline]] inline FrameRule rule_at(std::uint64_t pc, bool& is_own) {
    const std::uint64_t tag = pc >> KnownRule::index_bits;
    std::atomic<std::uint64_t>& slot = known_rules[(pc ^ tag) % known_rules.size()];
    if (const auto known = std::bit_cast<KnownRule>(slot.load(std::memory_order_relaxed)); known.tag == tag) {
        is_own = known.is_own != 0;
        return {static_cast<FrameRule::Base>(known.base), static_cast<std::int32_t>(8 * known.offset_words),
                static_cast<std::int32_t>(8 * known.saved_words)};
    }
    is_own = false;
    if (::_dl_find_object(std::bit_cast<void*>(pc), &binary_of_rule) != 0) {
        return {};
    }
    is_own = is_agent_code(pc) && !is_allocation_call(pc);
    const FrameRule rule = find_frame_rule(static_cast<const std::uint8_t*>(binary_of_rule.dlfo_eh_frame), pc);
    KnownRule known{};
    known.tag = tag;
    known.base = static_cast<std::uint64_t>(rule.base);
    known.offset_words = rule.offset / 8;
    known.saved_words = rule.saved_below / 8;
    known.is_own = is_own ? 1 : 0;
    if (8 * known.offset_words == rule.offset && 8 * known.saved_words == rule.saved_below) {
        slot.store(std::bit_cast<std::uint64_t>(known), std::memory_order_relaxed);
    }
    return rule;
}
#pragma GCC diagnostic pop

/// After a library is unloaded.
inline void forget_unwind_rules() {
    for (std::atomic<std::uint64_t>& slot : known_rules) {
        if (slot.load(std::memory_order_relaxed) != 0) {
            slot.store(0, std::memory_order_relaxed);
        }
    }
}

struct StackFrame {
    std::uint64_t pc = 0;
    std::uint64_t stack_pointer = 0;
    std::uint64_t frame_pointer = 0;
};

/// Makes `frame` that of its caller. False where the chain ends.
[[gnu::always_inline]] inline bool step_outward(StackFrame& frame, const FrameRule& rule) {
    using Base = FrameRule::Base;
    if (rule.base == Base::none || rule.base == Base::missing) {
        return false;
    }
    std::uint64_t outer = (rule.base == Base::stack_pointer ? frame.stack_pointer : frame.frame_pointer) + rule.offset;
    const bool is_found = rule.base == Base::realigned
                              ? read_stack(outer, outer) && read_stack(frame.frame_pointer, frame.frame_pointer)
                              : rule.saved_below == 0 || read_stack(outer - rule.saved_below, frame.frame_pointer);
    if (!is_found || outer <= frame.stack_pointer || !read_stack(outer - 8, frame.pc)) {
        return false;
    }
    frame.stack_pointer = outer;
    return frame.pc >= smallest_page_bytes;
}

} // namespace memsample::agent
