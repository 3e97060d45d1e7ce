#include "tracer/threads.hpp"

#include "base/limits.hpp"
#include "base/process.hpp"
#include "base/sandbox.hpp"
#include "base/tracer_link.hpp"
#include "tracer/gates.hpp"
#include "tracer/go_runtime.hpp"
#include "tracer/lifetime.hpp"
#include "tracer/signal_stack.hpp"

namespace memsample::agent {
namespace {

constinit thread_local const Context* own_context = nullptr;

struct PendingStart {
    std::atomic<long> routine; ///< 0 if it is free
    long argument;
};
/// For the threads that have been created, and have not yet run.
std::array<PendingStart, 4096> pending_starts;

PendingStart* claim_pending_start(long routine, long argument) {
    for (PendingStart& start : pending_starts) {
        if (long none = 0; start.routine == 0 && start.routine.compare_exchange_strong(none, routine)) {
            start.argument = argument;
            return &start;
        }
    }
    return nullptr;
}

/// The routine is the word at `index`, and its argument the next.
long create_thread(Hook hook, Words& words, std::size_t index) {
    step_aside_if_go(words[index]);
    const bool is_followed = wants_ticks() && !is_sandboxed() && words[index] != 0;
    if (is_followed && has_unseen_fork()) {
        ready_this_thread();
    }
    PendingStart* const start = is_followed ? claim_pending_start(words[index], words[index + 1]) : nullptr;
    if (start != nullptr) {
        words[index] = as_word(&memsample_thread_start);
        words[index + 1] = as_word(start);
    }
    long error = static_cast<int>(forward(hook, words));
    if (error != 0 && make_room_under_limit()) {
        error = static_cast<int>(forward(hook, words));
    }
    if (error != 0 && start != nullptr) {
        start->routine = 0;
    }
    return error;
}

} // namespace

void ready_this_thread() {
    if (!wants_ticks() || is_sandboxed()) {
        return;
    }
    Context* const context = context_of_this_thread();
    own_context = context;
    if (context == nullptr) {
        note_obstacle(Obstacle::out_of_room);
        return;
    }
    offer_for_ticks(*context);
    if (awaits_breakpoints(*context)) {
        tracer::look_again();
    }
}

void offer_for_ticks(Context& context) {
    if (wants_ticks() && take_signal_stack(context)) {
        context.is_offered = true;
        channel().threads.add(context.tid, ThreadFlag::is_ready);
    }
}

bool awaits_breakpoints(const Context& context) {
    return may_have_inline_seccomp() && context.is_offered && wants_ticks() &&
           !channel().threads.has(context.tid, ThreadFlag::is_ticked);
}

void tracer::follow_fork() {
    ready_this_thread();
}

ThreadStart memsample_on_thread_start(void* pending) {
    auto& start = *static_cast<PendingStart*>(pending);
    const long argument = start.argument;
    const long routine = start.routine.exchange(0);
    ready_this_thread();
    return {routine, argument};
}

DEFINE_HOOK(pthread_create, create_thread(Hook::of_pthread_create, words, 2))
DEFINE_HOOK(thrd_create, create_thread(Hook::of_thrd_create, words, 1))

// The checked longjmp lets a handler jump down from an alternate stack only if the kernel knows that stack.
void hook_checked_longjmp(void* buffer, int value) EXPORTED_AS(__longjmp_chk);
void hook_checked_longjmp(void* buffer, int value) {
    const bool is_in_handler =
        own_context != nullptr && is_on_program_signal_stack(*own_context, word_of(__builtin_frame_address(0)));
    call_next<void>(is_in_handler ? Hook::of_longjmp : Hook::of___longjmp_chk, buffer, value);
}

} // namespace memsample::agent
