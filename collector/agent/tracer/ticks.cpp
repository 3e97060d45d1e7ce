#include "tracer/ticks.hpp"

#include "base/limits.hpp"
#include "base/process.hpp"
#include "base/sandbox.hpp"
#include "tracer/dispatcher.hpp"
#include "tracer/exec_shield.hpp"
#include "tracer/gates.hpp"
#include "tracer/lifetime.hpp"
#include "tracer/output.hpp"
#include "tracer/signal_actions.hpp"
#include "tracer/signal_stack.hpp"

namespace memsample::agent {
namespace {

[[gnu::noinline]] bool has_crowded_signal_queue() {
    constexpr std::string_view label = "SigQ:\t";
    bool is_crowded = false;
    std::array<char, 128> buffer;
    RawFile("/proc/thread-self/status").for_each_line(buffer, [&](std::string_view line) {
        if (line.starts_with(label)) {
            line.remove_prefix(label.size());
            const std::uint64_t queued = take_number(line, 10);
            is_crowded = is_signal_queue_crowded(queued, take_number(line, 10));
        }
    });
    return is_crowded;
}

bool has_signalling_descriptor() {
    for (int descriptor = 0; descriptor < 1024; ++descriptor) {
        if (const long flags = system_call(SYS_fcntl, descriptor, F_GETFL); flags > 0 && (flags & O_ASYNC) != 0) {
            return true;
        }
    }
    return false;
}

/// The recorder sets breakpoints on the `syscall` instructions that could install a filter, and on old kernels on
/// those of an exec.
bool is_at_breakpoint(const SignalFrame& frame) {
    constexpr std::uint16_t system_call_code = 0x050f;
    return (frame.slot(REG_EFL) & SignalFrame::resume_flag) != 0 && is_readable(frame.pc()) &&
           *std::bit_cast<const std::uint16_t*>(frame.pc()) == system_call_code;
}

/// Another process may have set a limit.
void obey_limits_now_and_then() {
    static std::atomic<std::uint32_t> last_epoch = 0;
    if (const std::uint32_t epoch = channel().epoch; last_epoch.exchange(epoch) != epoch) {
        obey_address_limit();
    }
}

/// Returns whether the tick may start anything.
bool attend_to(const SignalFrame& frame, Context& context) {
    if (frame.signal() == SIGIO) {
        give_up_ticks(Obstacle::signal_queue);
        return false;
    }
    // An inline system call has replaced the agent's stack.
    if (!is_context(frame.address()) && !take_signal_stack(context)) {
        give_up_ticks(Obstacle::disarming_stack);
    }
    if (is_at_breakpoint(frame)) {
        if (is_exec(frame.general(rax))) {
            tracer::before_exec();
        }
        prepare_for_call(static_cast<int>(frame.general(rax)), frame.general(rdi), frame.general(rsi),
                         frame.general(rdx));
        return false;
    }
    obey_limits_now_and_then();
    return (frame.slot(REG_EFL) & trapping_flags) == 0;
}

/// On the context's own stack.
[[noreturn]] void run_tick(const SignalFrame& frame, Context& context) {
    // A limit that the tick finds takes away the memory that holds the thread's records.
    if (context.is_inside) {
        close_piece(context);
    }
    const bool may_enter = attend_to(frame, context);
    if (memsample_stopped || !is_context(frame.address())) {
        // The sigreturn sets the alternate stack that the frame names.
        system_call(SYS_sigaltstack, nullptr, &frame.context().uc_stack);
    }
    if (!context.is_inside && may_enter) {
        enter_by_tick(context);
    }
    if (context.is_inside) {
        return_from_signal(context, word_of(&frame.context()));
    }
    memsample_return_from_signal(word_of(&frame.context()));
}

} // namespace

bool is_tick(const SignalFrame& frame, unsigned slot) {
    if (frame.signal() == tick_signal) {
        return frame.info().si_code == POLL_IN;
    }
    // Only a handler that is installed with SA_SIGINFO learns the code.
    const bool may_be_from_kernel = frame.signal() == SIGIO && !is_sandboxed() &&
                                    ((action_of(SIGIO).flags & SA_SIGINFO) == 0 || frame.info().si_code == SI_KERNEL);
    return may_be_from_kernel && (slot == default_slot || (wants_ticks() && !has_signalling_descriptor())) &&
           has_crowded_signal_queue();
}

void take_tick(const SignalFrame& frame, bool is_inside) {
    Context* const context = is_inside ? &current_context() : memsample_stopped ? nullptr : context_of_this_thread();
    // One that is inside already is under a handler that the agent has not seen installed.
    if (context != nullptr && (is_inside || !context->is_inside)) {
        memsample_call_on_stack(&frame, context, reinterpret_cast<void*>(&run_tick), context->stack);
    }
    memsample_return_from_signal(word_of(&frame.context()));
}

} // namespace memsample::agent
