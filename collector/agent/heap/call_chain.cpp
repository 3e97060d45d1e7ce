#include "heap/call_chain.hpp"

#include "heap/frame_walk.hpp"
#include "heap/sketcher.hpp"

namespace memsample::agent {

[[gnu::noinline]] std::size_t find_call_chain(std::span<std::uint64_t> chain) {
    StackFrame frame = current_frame();
    note_stack_pointer(frame.stack_pointer);
    std::size_t depth = 0;
    while (depth < chain.size()) {
        bool is_own = false;
        const FrameRule rule = rule_at(frame.pc - 1, is_own);
        if (!is_own) {
            chain[depth++] = frame.pc;
        }
        // The recorder finishes only chains of x86 code.
        if (is_x86_64 && rule.base == FrameRule::Base::missing && !is_own) {
            return depth + sketch_stack(chain.subspan(depth), frame.stack_pointer, frame.frame_pointer);
        }
        if (!step_outward(frame, rule)) {
            break;
        }
    }
    return depth;
}

} // namespace memsample::agent
