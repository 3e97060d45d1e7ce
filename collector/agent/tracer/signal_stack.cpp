#include "tracer/signal_stack.hpp"

#include "base/process.hpp"
#include "tracer/gates.hpp"
#include "tracer/lifetime.hpp"
#include "tracer/signal_actions.hpp"

#include <cerrno>

namespace memsample::agent {
namespace {

/// SS_AUTODISARM. The kernel arms such a stack again when a handler returns, which the agent doesn't see.
constexpr int disarms_itself = INT32_MIN;
constexpr std::size_t least_stack_bytes = 2048;

std::atomic<bool> spares_thread_stacks = false;

/// Checks what the kernel checks, in its order.
long stand_in(Context& context, const stack_t* wanted, std::uint64_t old, std::uint64_t stack_pointer) {
    stack_t before = context.program_stack;
    const bool is_in_use = is_on_program_signal_stack(context, stack_pointer);
    before.ss_flags = before.ss_size == 0 ? SS_DISABLE : is_in_use ? SS_ONSTACK : 0;
    if (wanted != nullptr) {
        const int mode = wanted->ss_flags;
        if (is_in_use || (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE)) {
            return is_in_use ? -EPERM : -EINVAL;
        }
        if (mode != SS_DISABLE && wanted->ss_size < least_stack_bytes) {
            return -ENOMEM;
        }
        context.program_stack = mode == SS_DISABLE ? stack_t{} : stack_t{wanted->ss_sp, 0, wanted->ss_size};
    }
    // The kernel finds a bad pointer without a crash.
    const long result = old != 0 ? system_call(SYS_sigaltstack, nullptr, old) : 0;
    if (old != 0 && result == 0) {
        *std::bit_cast<stack_t*>(old) = before;
    }
    return result;
}

} // namespace

bool take_signal_stack(Context& context) {
    const stack_t own = signal_stack_of(context);
    stack_t before{};
    if (system_call(SYS_sigaltstack, &own, &before) != 0) {
        return false;
    }
    if ((before.ss_flags & disarms_itself) != 0) {
        system_call(SYS_sigaltstack, &before, nullptr);
        return false;
    }
    if (!is_context(word_of(before.ss_sp))) {
        context.program_stack = {before.ss_sp, 0, before.ss_size};
    }
    return true;
}

void hand_back_signal_stack() {
    if (const Context* const context = owner_of_signal_stack()) {
        stack_t stack = context->program_stack;
        stack.ss_flags = stack.ss_size == 0 ? SS_DISABLE : 0;
        system_call(SYS_sigaltstack, &stack, nullptr);
    }
}

std::optional<long> change_signal_stack(std::uint64_t wanted, std::uint64_t old, std::uint64_t stack_pointer) {
    Context* const context = owner_of_signal_stack();
    if (context == nullptr) {
        return std::nullopt;
    }
    if (!memsample_stopped && wanted != 0 &&
        (!is_readable(wanted) || !is_readable(wanted + offsetof(stack_t, ss_size)))) {
        return -EFAULT;
    }
    const auto* const stack = std::bit_cast<const stack_t*>(wanted);
    if (!memsample_stopped && stack != nullptr && (stack->ss_flags & disarms_itself) != 0) {
        give_up_ticks(Obstacle::disarming_stack);
    }
    // A vfork child has its parent's stack, but must not change what the parent has.
    if (!wants_ticks() || context->tid != system_call(SYS_gettid)) {
        hand_back_signal_stack();
        return std::nullopt;
    }
    const std::uint64_t mask = block_signals();
    const long result = stand_in(*context, stack, old, stack_pointer);
    change_mask(SIG_SETMASK, mask);
    return result;
}

bool is_on_program_signal_stack(const Context& context, std::uint64_t stack_pointer) {
    return stack_pointer - word_of(context.program_stack.ss_sp) - 1 < context.program_stack.ss_size;
}

SignalFrame move_to_program_stack(const SignalFrame& frame, bool wants_alternate_stack) {
    constexpr std::uint64_t red_zone = 128;
    const std::uint64_t stack_pointer = frame.general(rsp);
    if (!is_context(frame.address()) || is_context(stack_pointer)) {
        return frame;
    }
    const Context& context = context_at(frame.address());
    const stack_t& alternate = context.program_stack;
    if (wants_alternate_stack && alternate.ss_size == 0 && spares_thread_stacks) {
        return frame;
    }
    const bool enters = wants_alternate_stack && alternate.ss_size != 0 &&
                        !is_on_program_signal_stack(context, stack_pointer - red_zone);
    const std::uint64_t address =
        frame.address_below(enters ? word_of(alternate.ss_sp) + alternate.ss_size : stack_pointer - red_zone);
    // The kernel kills a program whose frame doesn't fit. So does a fault here, since SIGSEGV is blocked.
    const bool overflows =
        (enters || is_on_program_signal_stack(context, stack_pointer)) && !is_on_program_signal_stack(context, address);
    return frame.copy_to(overflows ? 0 : address);
}

void keep_frames_off_thread_stacks() {
    spares_thread_stacks = true;
}

} // namespace memsample::agent
