#include "tracer/lifetime.hpp"

#include "base/process.hpp"
#include "base/tracer_link.hpp"
#include "tracer/code_cache.hpp"
#include "tracer/gates.hpp"
#include "tracer/own_libraries.hpp"
#include "tracer/signal_actions.hpp"
#include "tracer/signal_stack.hpp"
#include "tracer/threads.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>

namespace memsample::agent {
namespace {

std::atomic<Channel*> tracers_view = nullptr;
bool has_set_up = false;
std::atomic<bool> has_ended_ticks = false;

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

bool map_whole_channel() {
    const long address = system_call(SYS_mremap, &channel(), 0, Channel::mapped_bytes(), MREMAP_MAYMOVE);
    tracers_view = address >= 0 ? std::bit_cast<Channel*>(address) : nullptr;
    return address >= 0;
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

std::uint32_t ticked_pid() {
    return own_pid() != 0 ? own_pid() : static_cast<std::uint32_t>(system_call(SYS_getpid));
}

void ask_for_no_ticks() {
    has_ended_ticks = true;
    channel().processes.add(ticked_pid(), ProcessFlag::wants_no_ticks);
}

void end_ticks() {
    ask_for_no_ticks();
    const std::uint32_t pid = ticked_pid();
    if (!wait_until(
            [pid] { return !recorder_listens() || channel().processes.has(pid, ProcessFlag::gets_no_ticks); })) {
        ignore_ticks();
    }
}

} // namespace

std::atomic<bool> memsample_stopped = true;

Channel* whole_channel() {
    return tracers_view;
}

void stop_process(Obstacle obstacle) {
    if (memsample_stopped.exchange(true)) {
        return;
    }
    ask_for_no_ticks();
    if (obstacle != Obstacle::none) {
        note_obstacle(obstacle);
    }
}

void give_up_ticks(Obstacle obstacle) {
    if (!wants_ticks()) {
        return;
    }
    if (channel().settings.mode == Mode::bursts) {
        stop_process(obstacle);
    } else {
        note_obstacle(obstacle);
    }
    end_ticks();
}

bool wants_ticks() {
    return !memsample_stopped && recorder_listens() && !has_ended_ticks &&
           !channel().processes.has(own_pid(), ProcessFlag::gets_no_ticks);
}

namespace tracer {

void start() {
    note_own_libraries();
    if (const Obstacle obstacle = set_up(); obstacle != Obstacle::none) {
        note_obstacle(obstacle);
        return;
    }
    has_set_up = true;
    memsample_stopped = false;
    // These flags were meant for the program before the exec.
    channel().threads.remove(own_pid());
    wrap_all_handlers();
    ready_this_thread();
    if (is_trace(channel().settings.mode)) {
        look_again();
    }
}

bool is_running() {
    return !memsample_stopped;
}

long watch(Hook hook, const Words& words) {
    memsample_hold();
    const long result = forward(hook, words);
    memsample_release();
    return result;
}

void look_again() {
    memsample_hold();
    memsample_release();
}

void step_aside(Obstacle obstacle) {
    if (!has_set_up) {
        return;
    }
    stop_process(obstacle);
    look_again();
    end_ticks();
    hand_back_signal_stack();
    wait_until([] { return !others_are_at_work(); });
    wait_for_stragglers();
}

void give_back_addresses() {
    if (tracers_view == nullptr || !has_set_up) {
        return;
    }
    step_aside(Obstacle::address_limit);
    if (Channel* const view = others_are_at_work() ? nullptr : tracers_view.exchange(nullptr)) {
        system_call(SYS_munmap, view, Channel::mapped_bytes());
        unmap_code_cache();
        unmap_unused_contexts();
    }
}

void expect_full_signal_queue() {
    give_up_ticks(Obstacle::signal_queue);
}

} // namespace tracer
} // namespace memsample::agent
