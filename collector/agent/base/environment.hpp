#pragma once

// How the agent gets into a program: by two entries at the end of its environment, which the agent
// removes before any of the program's code runs, and adds again at each exec that can take it.

#include <array>
#include <cstdint>

namespace memsample::agent {

/// Room for the environment of an exec.
struct ExecRoom {
    std::array<const char*, 4096> entries;
    std::array<char, 8192> preload;
    std::array<char, 128> channel;
    std::array<char, 4096> path;
};

/// Connects to the channel that the environment names, and removes the two entries. It takes what the loader gives a
/// constructor. False if there is no channel to be had.
bool enter_program(int count, char** arguments, char** environment);

/// Comes before any other work for an exec, which a seccomp filter could forbid. Counts a refusal.
bool may_follow_exec();
/// The file that execvp would run; `name` itself if there is none.
const char* find_on_path(ExecRoom& room, const char* name, int working_folder);
/// What to pass to the exec in place of `environment`. It may use vector registers.
std::uint64_t environment_for_exec(ExecRoom& room, int folder, std::uint64_t path, std::uint64_t environment);

} // namespace memsample::agent
