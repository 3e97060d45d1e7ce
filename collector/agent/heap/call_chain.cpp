#include "heap/call_chain.hpp"

#include "base/process.hpp"
#include "heap/allocation_call.hpp"
#include "heap/frame_rule.hpp"
#include "heap/sketcher.hpp"
#include "heap/stack_bounds.hpp"
#include "support/page_size.hpp"

#include <dlfcn.h>

namespace memsample::agent {
namespace {

/// A rule and the high bits of its pc in one word, so that threads can share it.
struct KnownRule {
    static constexpr unsigned index_bits = 12;

    std::uint64_t tag : 36;
    std::uint64_t base : 3;
    std::int64_t offset_words : 17;
    std::uint64_t saved_words : 7;
    std::uint64_t is_own : 1;
};

std::array<std::atomic<std::uint64_t>, 1 << KnownRule::index_bits> known_rules;

/// It would be most of a frame.
constinit thread_local dl_find_object binary{};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
FrameRule rule_at(std::uint64_t pc, bool& is_own) {
    const std::uint64_t tag = pc >> KnownRule::index_bits;
    std::atomic<std::uint64_t>& slot = known_rules[(pc ^ tag) % known_rules.size()];
    if (const auto known = std::bit_cast<KnownRule>(slot.load(std::memory_order_relaxed)); known.tag == tag) {
        is_own = known.is_own != 0;
        return {static_cast<FrameRule::Base>(known.base), static_cast<std::int32_t>(8 * known.offset_words),
                static_cast<std::int32_t>(8 * known.saved_words)};
    }
    is_own = false;
    if (::_dl_find_object(std::bit_cast<void*>(pc), &binary) != 0) {
        return {};
    }
    is_own = is_agent_code(pc) && !is_allocation_call(pc);
    const FrameRule rule = find_frame_rule(static_cast<const std::uint8_t*>(binary.dlfo_eh_frame), pc);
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

} // namespace

[[gnu::noinline]] std::size_t find_call_chain(std::span<std::uint64_t> chain) {
    using Base = FrameRule::Base;
    std::uint64_t pc = 0;
    std::uint64_t stack_pointer = 0;
    std::uint64_t frame_pointer = 0;
    asm volatile("mov %%rbp, %2; mov %%rsp, %1; lea 1(%%rip), %0" : "=a"(pc), "=c"(stack_pointer), "=d"(frame_pointer));
    note_stack_pointer(stack_pointer);
    std::size_t depth = 0;
    while (depth < chain.size()) {
        bool is_own = false;
        const FrameRule rule = rule_at(pc - 1, is_own);
        if (!is_own) {
            chain[depth++] = pc;
        }
        if (rule.base == Base::missing) {
            return is_own ? depth : depth + sketch_stack(chain.subspan(depth), stack_pointer, frame_pointer);
        }
        std::uint64_t outer = (rule.base == Base::stack_pointer ? stack_pointer : frame_pointer) + rule.offset;
        const bool is_found = rule.base == Base::realigned
                                  ? read_stack(outer, outer) && read_stack(frame_pointer, frame_pointer)
                                  : rule.base != Base::none &&
                                        (rule.saved_below == 0 || read_stack(outer - rule.saved_below, frame_pointer));
        if (!is_found || outer <= stack_pointer || !read_stack(outer - 8, pc) || pc < smallest_page_bytes) {
            break;
        }
        stack_pointer = outer;
    }
    return depth;
}

void forget_unwind_rules() {
    for (std::atomic<std::uint64_t>& slot : known_rules) {
        if (slot.load(std::memory_order_relaxed) != 0) {
            slot.store(0, std::memory_order_relaxed);
        }
    }
}

} // namespace memsample::agent
