#pragma once

// Whether the agent can go into a program. The recorder asks before the launch, and the agent
// before each exec, so this allocates nothing and needs 5 KiB of stack.

#include "protocol/channel.hpp"

#include <fcntl.h>

#include <optional>

namespace memsample::agent {

/// The tracer reserves 2 GiB of addresses, which must not be what a program runs out of.
inline constexpr std::uint64_t ample_addresses = std::uint64_t{32} << 30;

struct Admission {
    Obstacle obstacle = Obstacle::none;

    Admission& operator+=(const Admission& other) {
        obstacle = obstacle != Obstacle::none ? obstacle : other.obstacle;
        return *this;
    }
};

/// Follows `#!` lines. No obstacle if the kernel would not execute the file, since nothing then runs untraced.
Admission judge_program(const Settings& settings, const char* path, int folder = AT_FDCWD);
Admission judge_environment(const char* const* environment);
bool limits_addresses();
/// In this process's limits and namespaces, which its next program inherits.
Obstacle obstacle_in_process(std::uint64_t pid_namespace);

/// The value of the LD_PRELOAD that the loader would obey; null if there is none.
const char* preloaded_libraries(const char* const* environment);
/// Of the calling thread; none if /proc can't be read. It makes only calls that a filter which allows an exec must
/// allow.
std::optional<std::uint32_t> count_seccomp_filters();
FileIdentity identity_of(const char* path);
std::uint64_t own_pid_namespace();

} // namespace memsample::agent
