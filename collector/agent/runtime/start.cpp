// Runs before every other initialiser in the process, the C library's included.

#include "runtime/code_cache.hpp"
#include "runtime/environment.hpp"
#include "runtime/gates.hpp"
#include "runtime/hooks.hpp"
#include "runtime/process.hpp"
#include "runtime/signal_actions.hpp"

#include <sys/auxv.h>

namespace memsample::agent {
namespace {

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
    return reserve_contexts() && reserve_code_cache(place_near_program()) ? Obstacle::none : Obstacle::out_of_room;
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
    if (const Obstacle obstacle = set_up(); obstacle != Obstacle::none) {
        note_obstacle(obstacle);
        return;
    }
    memsample_stopped = false;
    wrap_all_handlers();
    if (channel().settings.mode != Mode::bursts) {
        memsample_hold();
        memsample_release();
    }
}

} // namespace
} // namespace memsample::agent
