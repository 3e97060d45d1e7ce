// Runs before every other initialiser in the process, the C library's included.

#include "runtime/start.hpp"

#include "heap/notes.hpp"
#include "heap/sampler.hpp"
#include "protocol/admission.hpp"
#include "runtime/code_cache.hpp"
#include "runtime/environment.hpp"
#include "runtime/gates.hpp"
#include "runtime/hook_table.hpp"
#include "runtime/process.hpp"
#include "runtime/signal_actions.hpp"

#include <linux/seccomp.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

namespace memsample::agent {
namespace {

std::atomic<bool> is_asleep = false;
std::atomic<bool> may_wake = true;

bool has_shadow_stack() {
    std::uint64_t pointer = 0;
    // rdsspq, which does nothing where there is none.
    asm volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer));
    return pointer != 0;
}

/// Below the program, where its heap can't grow into it. One that isn't position-independent has no room there.
std::uint64_t place_near_program() {
    constexpr std::uint64_t gib = 1 << 30;
    const std::uint64_t program = ::getauxval(AT_PHDR) / cache_code_bytes * cache_code_bytes;
    return program > 4 * gib ? program - gib : 0;
}

Obstacle set_up() {
    if (has_shadow_stack()) {
        return Obstacle::shadow_stack;
    }
    if (!decoder_is_usable()) {
        return Obstacle::instruction;
    }

    return map_whole_channel() && reserve_contexts() && reserve_code_cache(place_near_program())
               ? Obstacle::none
               : Obstacle::out_of_room;
}

[[gnu::constructor]] void start_agent(int /*count*/, char** /*arguments*/, char** environment) {
    resolve_hooks();
    char** const entry = find_agent_entry(environment);
    if (entry == nullptr) {
        return;
    }
    const bool is_connected = connect(*entry + channel_variable.size());
    remove_agent_entries(entry);
    if (!is_connected) {
        return;
    }
    ++channel().agents_started;
    start_notes();
    start_heap_sampling();
    is_asleep = true;
    if (channel().settings.mode != Mode::heap_only) {
        wake_tracer();
    }
    if (is_trace(channel().settings.mode)) {
        memsample_hold();
        memsample_release();
    }
}

} // namespace

bool tracer_sleeps() {
    return is_asleep;
}

void keep_tracer_asleep() {
    may_wake = false;
}

void wake_tracer() {
    if (is_asleep && (!may_wake || limits_addresses())) {
        note_obstacle(Obstacle::address_limit);
        return;
    }
    if (!is_asleep.exchange(false)) {
        return;
    }
    if (const Obstacle obstacle = set_up(); obstacle != Obstacle::none) {
        note_obstacle(obstacle);
        return;
    }
    memsample_stopped = false;
    wrap_all_handlers();
}

bool restricts_system_calls(std::uint64_t number, std::uint64_t first, std::uint64_t second, std::uint64_t third) {
    const auto request = static_cast<int>(first);
    if (static_cast<int>(number) == SYS_prctl) {
        return request == PR_SET_SECCOMP || request == PR_SET_SYSCALL_USER_DISPATCH;
    }
    // Libraries probe for features with calls that must fail.
    return static_cast<int>(number) == SYS_seccomp &&
           (request == SECCOMP_SET_MODE_STRICT ? static_cast<int>(second) == 0
                                               : request == SECCOMP_SET_MODE_FILTER && third != 0);
}

void stop_for_seccomp() {
    is_asleep = false;
    memsample_stopped = true;
    if (stop_notes()) {
        note_obstacle(Obstacle::seccomp);
        if (channel().settings.mode != Mode::heap_only) {
            ignore_ticks();
        }
    }
}

} // namespace memsample::agent
