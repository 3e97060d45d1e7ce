#pragma once

// One step up the calling thread's stack, with no frame pointers, no lock and no allocation. It is all inline, since
// the program's stack may have little room for further frames.

#include "base/binary_finder.hpp"
#include "base/process.hpp"
#include "heap/allocation_call.hpp"
#include "heap/frame_rule.hpp"
#include "heap/stack_bounds.hpp"
#include "support/page_size.hpp"

namespace memsample::agent {

/// A rule and the high bits of its pc in one word, so that threads can share it.
struct KnownRule {
    static constexpr unsigned index_bits = 12;

    std::uint64_t tag : 36;
    std::uint64_t base : 3;
    std::int64_t offset_words : 16;
    /// On x86 this is the place of the frame pointer. On Arm it is that of the return address, and the frame pointer
    /// lies just below that if it is saved.
    std::uint64_t saved_words : 7;
    std::uint64_t saves_frame_pointer : 1;
    std::uint64_t is_own : 1;

    [[gnu::always_inline]] FrameRule rule() const {
        const auto saved = static_cast<std::int32_t>(8 * saved_words);
        const FrameRule::Base from{static_cast<std::uint8_t>(base)};
        const auto offset = static_cast<std::int32_t>(8 * offset_words);
        return is_x86_64 ? FrameRule{from, offset, saved}
                         : FrameRule{from, offset, saves_frame_pointer != 0 ? saved + 8 : 0, saved};
    }
};

inline std::array<std::atomic<std::uint64_t>, 1 << KnownRule::index_bits> known_rules;

/// It would be most of a frame.
inline constinit thread_local LoadedBinary binary_of_rule{};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
/// `is_own` is set for the agent's code, other than its allocation calls.
[[gnu::always_inline]] inline FrameRule rule_at(std::uint64_t pc, bool& is_own) {
    const std::uint64_t tag = pc >> KnownRule::index_bits;
    std::atomic<std::uint64_t>& slot = known_rules[(pc ^ tag) % known_rules.size()];
    if (const auto known = std::bit_cast<KnownRule>(slot.load(std::memory_order_relaxed)); known.tag == tag) {
        is_own = known.is_own != 0;
        return known.rule();
    }
    is_own = false;
    if (!find_binary(pc, binary_of_rule)) {
        return {};
    }
    is_own = is_agent_code(pc) && !is_allocation_call(pc);
    const FrameRule rule = find_frame_rule(binary_of_rule.unwind_index(), pc);
    KnownRule known{};
    known.tag = tag;
    known.base = static_cast<std::uint64_t>(rule.base);
    known.offset_words = rule.offset / 8;
    known.saved_words = (is_x86_64 ? rule.saved_below : rule.return_below) / 8;
    known.saves_frame_pointer = rule.saved_below != 0 ? 1 : 0;
    known.is_own = is_own ? 1 : 0;
    if (known.rule() == rule) {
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

/// That of the function that this is inlined into.
[[gnu::always_inline]] inline StackFrame current_frame() {
    StackFrame frame;
#ifdef __x86_64__
    asm volatile("mov %%rbp, %2; mov %%rsp, %1; lea 1(%%rip), %0"
                 : "=a"(frame.pc), "=c"(frame.stack_pointer), "=d"(frame.frame_pointer));
#else
    // The claim on the link register makes the function save its return address before this point.
    asm volatile("mov %2, x29; mov %1, sp; adr %0, . + 4"
                 : "=r"(frame.pc), "=r"(frame.stack_pointer), "=r"(frame.frame_pointer)
                 :
                 : "x30");
#endif
    return frame;
}

/// With pointer authentication, Arm keeps a signature in the high bits of a saved return address.
[[gnu::always_inline]] inline std::uint64_t without_signature(std::uint64_t return_address) {
#ifdef __aarch64__
    // The instruction is xpaclri, which does nothing on a processor without that feature.
    asm("mov x30, %0; hint #7; mov %0, x30" : "+r"(return_address) : : "x30");
#endif
    return return_address;
}

/// Makes `frame` that of its caller. False where the chain ends.
[[gnu::always_inline]] inline bool step_outward(StackFrame& frame, const FrameRule& rule) {
    using Base = FrameRule::Base;
    if (rule.base == Base::none || rule.base == Base::missing || rule.return_below == 0) {
        return false;
    }
    std::uint64_t outer = (rule.base == Base::stack_pointer ? frame.stack_pointer : frame.frame_pointer) + rule.offset;
    const bool is_found = rule.base == Base::realigned
                              ? read_stack(outer, outer) && read_stack(frame.frame_pointer, frame.frame_pointer)
                              : rule.saved_below == 0 || read_stack(outer - rule.saved_below, frame.frame_pointer);
    if (!is_found || outer <= frame.stack_pointer || !read_stack(outer - rule.return_below, frame.pc)) {
        return false;
    }
    frame.stack_pointer = outer;
    frame.pc = without_signature(frame.pc);
    return frame.pc >= smallest_page_bytes;
}

} // namespace memsample::agent
