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
        return "a program is not 64-bit code for this machine";
    case Obstacle::other_c_library:
        return "a program doesn't use glibc";
    case Obstacle::old_c_library:
        return "a program uses a glibc that is too old for the agent, which needs 2.28";
    case Obstacle::other_loader:
        return "a program brings its own dynamic loader, which may not find the libraries that tracing needs";
    case Obstacle::started_by_loader:
        return "a program is the dynamic loader itself, and what it will run is not known";
    case Obstacle::privileged:
        return "a program is setuid or setgid, or has file capabilities";
    case Obstacle::sanitizer:
        return "a program uses a sanitizer, whose runtime must load first";
    case Obstacle::go_runtime:
        return "a program uses the Go runtime, which manages stacks and signals by itself";
    case Obstacle::unreadable:
        return "a program's file can't be read";
    case Obstacle::unknown_folder:
        return "a program is spawned in a folder that only the child can open";
    case Obstacle::loader_request:
        return "the environment asks the loader to list its work, or has another recorder's agent";
    case Obstacle::out_of_reach:
        return "a process can't open the agent or the recorder's memory, as after a change of user or root";
    case Obstacle::never_started:
        return "the agent never started: the program ended in its dynamic loader, or could not open the recorder's "
               "memory";
    case Obstacle::unwatched_exec:
        return "a kernel before 5.13 needs a breakpoint at each exec to keep ticks from the next program, and has none "
               "left";
    case Obstacle::unwatched_seccomp:
        return "a process may install a seccomp filter by an inline system call, where the agent can't see it coming";
    case Obstacle::seccomp:
        return "a process has a seccomp filter, or forbids itself the clock or system calls in another way";
    case Obstacle::address_limit:
        return "a process limits or locks its address space (ulimit -v or -d, mlockall), of which tracing takes 2 GiB";
    case Obstacle::shadow_stack:
        return "a process uses a shadow stack";
    case Obstacle::pid_namespace:
        return "a process is in another pid namespace";
    case Obstacle::signal_queue:
        return "the queue of signals is short or half full (ulimit -i), and the signal that starts a burst needs room "
               "there";
    case Obstacle::disarming_stack:
        return "a thread has an alternate signal stack that disarms itself, for which the agent's can't stand in";
    case Obstacle::unseen_thread:
        return "a thread was started past pthread_create and fork, and so has no stack for the signal that starts a "
               "burst";
    case Obstacle::own_allocator:
        return "a program has its allocator built in, so only its calls of mmap are seen";
    case Obstacle::unwatched_allocator:
        return "an allocator has entry points that the agent could not hook, so its process's blocks get no names";
    case Obstacle::instruction:
        return "an instruction can't be moved, so its thread ran natively for a while";
    case Obstacle::restartable_sequence:
        return "a thread entered a restartable sequence, and ran natively for a while";
    case Obstacle::checking_flags:
        return "a thread turned on alignment checks or single steps, and ran natively for a while";
    case Obstacle::unreadable_code:
        return "a thread jumped to memory that isn't readable code, and ran natively for a while";
    case Obstacle::no_descriptor:
        return "a process had no free descriptor for the agent, or its sandbox hid /proc, and so ran without it for a "
               "while";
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
