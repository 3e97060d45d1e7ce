#pragma once

// What gates.S offers, and what it calls. The agent's C++ code runs with all signals blocked, and
// leaves the vector registers alone, unless it says otherwise.

#include "translate/context_layout.h"

#include <array>
#include <atomic>
#include <cstdint>

namespace memsample::agent {

struct Context;

#pragma GCC visibility push(hidden)
extern "C" {

// Labels, in the order of their addresses.
extern const std::uint8_t memsample_miss_gate[], memsample_miss_noted[], memsample_enter_gate[],
    memsample_all_at_home[], memsample_call_returned[], memsample_call_noted[], memsample_thunks[],
    memsample_signal_entry[], memsample_signal_accepted[], memsample_gates_end[], memsample_restorer[];

// These need gs to be the thread's context.
[[noreturn]] void memsample_run_on_own_stack(void (*function)(Context&));
/// Unblocks signals, loads the program's registers, and jumps to `resume_at`.
[[noreturn]] void memsample_resume_gate();
/// Makes the context's system call under the program's signal mask, and dispatches again.
[[noreturn]] void memsample_call_gate();
[[noreturn]] void memsample_return_from_signal(std::uint64_t frame);
/// Makes the context's system call, which clones. The child goes on in memsample_on_cloned.
long memsample_clone_gate(Context* child);

// For hooks, which run as the program's code does. Between these two, the thread runs in the code
// cache, so that the agent sees its system calls. They nest.
void memsample_hold();
void memsample_release();
void memsample_do_nothing();

[[noreturn]] void memsample_dispatch(Context& context);
[[noreturn]] void memsample_on_cloned(Context& context);
/// Signals are not yet blocked. `saved` has rbx, rbp and r12 to r15. Returns if the thread stays native.
void memsample_on_native_hold(const std::uint64_t* saved);
/// On the handler's stack. Returns, with the slot of the handler to run, if the thread is native.
unsigned memsample_on_signal(std::uint64_t frame, unsigned slot, int signal, std::uint64_t handler_mask);
long memsample_watched_syscall(long number, long first, long second, long third, long fourth, long fifth, long sixth);

extern std::array<std::atomic<std::uint64_t>, HANDLER_SLOTS> memsample_handlers;
/// What "all signals" means here. The kernel would queue an ignored one that is blocked, and wake another thread for
/// it.
extern std::atomic<std::uint64_t> memsample_blocked_signals;
extern std::uint64_t memsample_cache_start;
extern std::uint64_t memsample_cache_bytes;
/// Set until the tracer has started, and again for good once the process must run natively.
extern std::atomic<bool> memsample_stopped;
extern void* memsample_next_syscall;
}
#pragma GCC visibility pop

} // namespace memsample::agent
