#include "tracing/obstacles.hpp"

namespace memsample {

std::string_view obstacle_text(agent::Obstacle obstacle) {
    using agent::Obstacle;
    switch (obstacle) {
    case Obstacle::none:
        break;
    case Obstacle::static_program:
        return "a program is statically linked, so the agent can't be loaded into it";
    case Obstacle::other_architecture:
        return "a program is not 64-bit x86 code";
    case Obstacle::other_c_library:
        return "a program doesn't use glibc";
    case Obstacle::privileged:
        return "a program is setuid or setgid, or has file capabilities";
    case Obstacle::sanitizer:
        return "a program uses a sanitizer, whose runtime must load first";
    case Obstacle::go_runtime:
        return "a program uses the Go runtime, which manages stacks and signals by itself";
    case Obstacle::unreadable:
        return "a program's file can't be read";
    case Obstacle::loader_request:
        return "the environment asks the loader to list its work, or has another recorder's agent";
    case Obstacle::out_of_reach:
        return "a process can't open the agent or the recorder's memory, as after a change of user or root";
    case Obstacle::seccomp:
        return "a process has a seccomp filter, which may forbid the agent's system calls";
    case Obstacle::address_limit:
        return "a process limits or locks its address space (ulimit -v or -d, mlockall), of which tracing takes 2 GiB";
    case Obstacle::shadow_stack:
        return "a process uses a shadow stack";
    case Obstacle::pid_namespace:
        return "a process is in another pid namespace";
    case Obstacle::own_allocator:
        return "a program has its allocator built in, so only its calls of mmap are seen";
    case Obstacle::instruction:
        return "an instruction can't be moved, so its thread ran natively for a while";
    case Obstacle::restartable_sequence:
        return "a thread entered a restartable sequence, and ran natively for a while";
    case Obstacle::checking_flags:
        return "a thread turned on alignment checks or single steps, and ran natively for a while";
    case Obstacle::unreadable_code:
        return "a thread jumped to memory that isn't readable code, and ran natively for a while";
    case Obstacle::own_gs:
        return "a process uses the gs register, which the agent needs";
    case Obstacle::out_of_room:
        return "the agent had no room for more code or threads, or was denied executable memory";
    case Obstacle::late_start:
        return "a thread was started by code that ran natively, and its start was missed";
    }
    return "";
}

} // namespace memsample
