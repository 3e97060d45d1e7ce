#pragma once

// What gates.S offers, and what it calls. The agent's C++ code runs with all signals blocked, and
// leaves the vector registers alone, unless it says otherwise.

#include "translate/context_layout.h"

#include <array>
#include <atomic>
#include <cstdint>

namespace memsample::agent {

struct Context;

/// A signal on its way to a handler.
struct Delivery {
    std::uint64_t frame;
    std::uint64_t slot;
    std::uint64_t signal;
    std::uint64_t handler_mask;
};

struct ThreadStart {
    long routine;
    long argument;
};

#pragma GCC visibility push(hidden)
extern "C" {

// Labels, in the order of their addresses.
extern const std::uint8_t memsample_miss_gate[], memsample_miss_noted[], memsample_enter_gate[],
    memsample_all_at_home[], memsample_call_returned[], memsample_call_noted[], memsample_thunks[],
    memsample_signal_entry[], memsample_signal_accepted[], memsample_gates_end[];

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
/// Stands in for the routine of a new thread.
void memsample_thread_start();

[[noreturn]] void memsample_dispatch(Context& context);
[[noreturn]] void memsample_on_cloned(Context& context);
/// Signals are not yet blocked. `saved` has rbx, rbp and r12 to r15. Returns if the thread stays native.
void memsample_on_native_hold(const std::uint64_t* saved);
/// On the frame's stack. Returns if the thread is native, and may have moved the frame.
void memsample_on_signal(Delivery& delivery);
ThreadStart memsample_on_thread_start(void* pending);

extern std::array<std::atomic<std::uint64_t>, HANDLER_SLOTS> memsample_handlers;
/// What "all signals" means here. The kernel would queue an ignored one that is blocked, and wake another thread for
/// it.
extern std::atomic<std::uint64_t> memsample_blocked_signals;
extern std::uint64_t memsample_cache_start;
extern std::uint64_t memsample_cache_bytes;
/// Where the contexts and their stacks are.
extern std::uint64_t memsample_rooms_start;
extern std::uint64_t memsample_rooms_bytes;
/// Set until the tracer has started, and again for good once the process must run natively.
extern std::atomic<bool> memsample_stopped;
}
#pragma GCC visibility pop

} // namespace memsample::agent
