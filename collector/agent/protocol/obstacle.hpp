#pragma once

#include <cstdint>

namespace memsample::agent {

/// Why something runs untraced.
enum class Obstacle : std::uint8_t {
    none,
    // A whole program.
    static_program,
    other_architecture,
    other_c_library,
    old_c_library,
    other_loader,
    started_by_loader,
    privileged,
    sanitizer,
    go_runtime,
    unreadable,
    unknown_folder,
    loader_request,
    out_of_reach,
    never_started,
    seccomp,
    unwatched_seccomp,
    address_limit,
    shadow_stack,
    pid_namespace,
    // Its bursts.
    signal_queue,
    disarming_stack,
    unseen_thread,
    unwatched_exec,
    // Its small blocks.
    own_allocator,
    unwatched_allocator,
    // A stretch of one thread.
    instruction,
    restartable_sequence,
    checking_flags,
    unreadable_code,
    no_descriptor,
    own_gs,
    out_of_room,
    late_start,
};
inline constexpr unsigned obstacle_count = static_cast<unsigned>(Obstacle::late_start) + 1;

} // namespace memsample::agent
