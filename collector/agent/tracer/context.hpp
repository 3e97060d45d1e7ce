#pragma once

// A thread's state, at its gs base. Only that thread uses it. It isn't in thread-local storage,
// which a vfork child shares with its parent and a bare clone may not have.

#include "base/environment.hpp"
#include "protocol/channel.hpp"
#include "translate/block.hpp"
#include "translate/context_layout.h"

#include <csignal>

namespace memsample::agent {

enum class Activity : std::uint8_t {
    watching, ///< only so that a hook's system calls are seen
    pacing,   ///< timing its accesses, at the start of a burst
    bursting,
    tracing,
};

struct Output {
    std::uint32_t segment = no_segment;
    std::uint32_t used = 0;
    Piece* open = nullptr;
    std::uint64_t last_time = 0;
    std::uint64_t recorded_bytes = 0;
    std::uint32_t waits = 0; ///< for the recorder, since its last records
};

/// Times are the thread's CPU time.
struct BurstState {
    std::int64_t short_credit = 0;
    std::int64_t long_credit = 0;
    std::uint64_t credited_until = 0;
    std::uint64_t native_since = 0; ///< its last tick, or the end of its last burst
    std::uint64_t native_time = 0;  ///< in user code, and not yet part of any burst
    std::uint64_t last_burst_end = 0;
    std::uint64_t faults_at_mark = 0; ///< at that end, or at the start of a lap
    std::uint64_t last_resumption = 0;
    std::uint64_t cost_per_mib = 0;
    std::uint32_t long_bursts = 0;
    std::uint32_t short_bursts = 0;

    BurstStart start;
    std::uint64_t started_at = 0;
    std::uint64_t lap_time = 0;
    std::uint64_t lap_resumed_at = 0; ///< 0 while its clock stands
    std::uint64_t translations_before_lap = 0;
    std::uint64_t translations_before = 0;
    std::uint64_t ends_at_bytes = 0;
    std::uint32_t laps = 0;

    bool is_long = false;
};

struct Context {
    std::array<std::uint64_t, no_register> registers{};
    std::uint64_t cursor = 0;
    std::uint64_t limit = 0;
    std::uint64_t negated_limit = 0;
    std::uint64_t pc = 0;
    std::uint32_t exit = EXIT_NONE; ///< if it is a stub's, that stub's pc holds and not the one above
    const void* enter_gate = nullptr;
    const void* miss_gate = nullptr;
    Context* self = nullptr;
    void* stack = nullptr;
    std::uint64_t flags = 0;
    std::uint64_t signal_mask = 0;
    std::uint64_t resume_at = 0;
    std::uint64_t resume_r11 = 0;
    std::array<std::uint64_t, 7> call{};
    long call_result = 0;

    bool call_is_programs = false;
    std::atomic<bool> is_inside = false;  ///< it runs translated code
    std::atomic<bool> is_in_call = false; ///< it needs only its context until it next chooses its code
    bool has_traced = false;
    bool is_offered = false; ///< to the recorder, for ticks
    bool is_forked = false;  ///< as it starts: it has memory of its own, and so a wiped cache
    Activity activity = Activity::watching;
    std::uint32_t holds = 0;
    std::uint64_t held_below = 0; ///< the stack pointer at its outermost hold
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    std::uint64_t thread_pointer = 0;
    std::uint64_t translations = 0; ///< how often it has needed the code cache's help
    stack_t program_stack{}; ///< the alternate stack that the program has asked for; its size is 0 if there is none
    Output output;
    BurstState burst;

    void set_limit(std::uint64_t value) {
        limit = value;
        negated_limit = 0 - value;
    }
    Variant variant() const {
        return activity == Activity::bursting || activity == Activity::tracing ? Variant::recording : Variant::counting;
    }
};

static_assert(offsetof(Context, registers) == CONTEXT_REGISTERS && offsetof(Context, cursor) == CONTEXT_CURSOR &&
              offsetof(Context, limit) == CONTEXT_LIMIT && offsetof(Context, negated_limit) == CONTEXT_NEGATED_LIMIT &&
              offsetof(Context, pc) == CONTEXT_PC && offsetof(Context, exit) == CONTEXT_EXIT &&
              offsetof(Context, enter_gate) == CONTEXT_ENTER_GATE &&
              offsetof(Context, miss_gate) == CONTEXT_MISS_GATE && offsetof(Context, self) == CONTEXT_SELF &&
              offsetof(Context, stack) == CONTEXT_STACK && offsetof(Context, flags) == CONTEXT_FLAGS &&
              offsetof(Context, signal_mask) == CONTEXT_SIGNAL_MASK &&
              offsetof(Context, resume_at) == CONTEXT_RESUME_AT &&
              offsetof(Context, resume_r11) == CONTEXT_RESUME_R11 && offsetof(Context, call) == CONTEXT_CALL &&
              offsetof(Context, call_result) == CONTEXT_CALL_RESULT);

bool reserve_contexts();
/// Once the process has stopped.
void unmap_unused_contexts();

/// Only where gs is known to be set: in translated code, or in a gate.
inline Context& current_context() {
    Context* context = nullptr;
    asm volatile("mov %%gs:%c1, %0" : "=r"(context) : "i"(CONTEXT_SELF));
    return *context;
}

/// The calling thread's, which it keeps until it has died. Null if there is no room.
Context* context_of_this_thread();
/// One for a child that is about to be cloned, which must then call adopt_context.
Context* claim_context_for_child();
void adopt_context(Context& context);
void free_context(Context& context);

/// Whether this is the child of a fork that neither a hook nor the cache has seen, and its thread has no context yet.
bool has_unseen_fork();

/// Whether the address is in a context or in one of its stacks.
bool is_context(std::uint64_t address);
Context& context_at(std::uint64_t address);
/// Null unless the calling thread's alternate stack is one of the agent's.
Context* owner_of_signal_stack();
stack_t signal_stack_of(const Context& context);
/// Whether any other thread may be in the code cache, or writing to a segment.
bool others_are_at_work();
/// See stragglers.hpp.
void wait_for_stragglers();
ExecRoom& exec_room_of(Context& context);

} // namespace memsample::agent
