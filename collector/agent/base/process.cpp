#include "base/process.hpp"

#include "base/c_library.hpp"
#include "base/clock.hpp"
#include "protocol/admission.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>

namespace memsample::agent {
namespace {

Channel* shared_channel = nullptr;
std::array<char, 32> program_name{};
/// A fork wipes it.
std::atomic<std::uint32_t>* known_pid = nullptr;
/// After a fork that the C library didn't make, its memory has the parent's id.
std::atomic<bool> has_stale_tid = false;
std::atomic<bool> children_may_leave_namespace = false;

std::uint32_t tid_in_library() {
    if (!has_thread_library()) {
        return static_cast<std::uint32_t>(system_call(SYS_gettid));
    }
    // The id of a thread's clock is made from that of the thread.
    clockid_t clock = 0;
    c_library.clock_of_thread(::pthread_self(), &clock);
    return static_cast<std::uint32_t>(~(clock >> 3));
}

} // namespace

bool connect(const char* path, const char* program) {
    const std::string_view whole_name = program;
    // The program may write over its arguments.
    std::ranges::copy(std::string_view(program + (whole_name.rfind('/') + 1)).substr(0, program_name.size() - 1),
                      program_name.begin());
    const RawFile file(path, O_RDWR);
    std::uint32_t version = 0;
    file.read_at(offsetof(Channel, settings), &version, sizeof version);
    if (version != protocol_version) {
        return false;
    }
    // All segments for notes are mapped now, since a seccomp filter may forbid that later.
    const std::size_t bytes = Channel::bytes_before(0);
    const long address =
        system_call(SYS_mmap, nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file.descriptor(), 0);
    known_pid = static_cast<std::atomic<std::uint32_t>*>(reserve_memory(sizeof *known_pid, {.is_wiped_by_fork = true}));
    if (address < 0 || known_pid == nullptr) {
        return false;
    }
    system_call(SYS_madvise, address, bytes, MADV_DONTDUMP);
    shared_channel = std::bit_cast<Channel*>(address);
    *known_pid = static_cast<std::uint32_t>(system_call(SYS_getpid));
    // These flags were meant for the program before the exec.
    shared_channel->processes.remove(*known_pid);
    return true;
}

bool is_connected() {
    return shared_channel != nullptr;
}

Channel& channel() {
    return *shared_channel;
}

bool recorder_listens() {
    // The kernel clears the holder's id when it dies.
    return shared_channel != nullptr && (shared_channel->listener[0] & FUTEX_TID_MASK) != 0;
}

bool passes_agent_on() {
    return recorder_listens() || (is_connected() && channel().settings.agrees);
}

std::uint32_t claim_segment(const Owner& owner, SegmentState use, std::size_t first, std::size_t end) {
    Channel& shared = channel();
    // The lowest first, whose pages are most likely to be mapped and cached.
    for (std::size_t index = first; index < end; ++index) {
        SegmentState state = shared.states[index].load(std::memory_order_relaxed);
        if (state == SegmentState::free && shared.states[index].compare_exchange_strong(state, SegmentState::claimed)) {
            shared.headers[index].owner = owner;
            shared.states[index].store(use, std::memory_order_release);
            return static_cast<std::uint32_t>(index);
        }
    }
    return no_segment;
}

std::uint32_t own_pid() {
    return known_pid->load(std::memory_order_relaxed);
}

[[gnu::noinline]] bool learn_own_pid() {
    if (own_pid_namespace() != channel().settings.pid_namespace) {
        return false;
    }
    has_stale_tid = true;
    *known_pid = static_cast<std::uint32_t>(system_call(SYS_getpid));
    return true;
}

std::uint32_t own_tid() {
    return has_stale_tid ? static_cast<std::uint32_t>(system_call(SYS_gettid)) : tid_in_library();
}

void follow_fork() {
    // The first process of a new namespace has the id 1.
    if (const std::uint32_t pid = tid_in_library(); pid != 1 && !children_may_leave_namespace) {
        has_stale_tid = false;
        *known_pid = pid;
        // An earlier process may have had this id.
        shared_channel->processes.remove(pid);
    }
}

void doubt_pid_namespace() {
    children_may_leave_namespace = true;
}

void note_obstacle(Obstacle obstacle, const char* name) {
    ObstacleLog& log = shared_channel->obstacles[static_cast<std::size_t>(obstacle)];
    if (log.count++ > 0) {
        return;
    }
    log.first_time = rough_time();
    name = name != nullptr ? name : program_name.data();
    for (std::size_t index = 0; index + 1 < log.first_name.size() && name[index] != '\0'; ++index) {
        log.first_name[index] = name[index];
    }
}

bool has_parents_id() {
    return is_connected() && own_pid() != 0 && own_pid() != system_call(SYS_getpid);
}

bool is_guest_in_this_memory() {
    if (!has_thread_library()) {
        return has_parents_id();
    }
    void* robust_list = nullptr;
    std::size_t size = 0;
    return system_call(SYS_get_robust_list, 0, &robust_list, &size) == 0 && robust_list == nullptr;
}

void* reserve_memory(std::size_t bytes, MemoryKind kind) {
    const long address =
        system_call(SYS_mmap, kind.near, bytes, PROT_READ | PROT_WRITE | (kind.is_executable ? PROT_EXEC : 0),
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (address < 0) {
        return nullptr;
    }
    system_call(SYS_madvise, address, bytes, MADV_DONTDUMP);
    // A huge page for each first touch would cost a short process more than all its translations.
    system_call(SYS_madvise, address, bytes, MADV_NOHUGEPAGE);
    if (kind.is_wiped_by_fork && system_call(SYS_madvise, address, bytes, MADV_WIPEONFORK) != 0) {
        return nullptr;
    }
    return std::bit_cast<void*>(address);
}

bool is_readable(std::uint64_t address) {
    // The kernel reads the mask before it finds the request invalid.
    return address != 0 && system_call(SYS_rt_sigprocmask, -1, address, nullptr, 8) == -EINVAL;
}

} // namespace memsample::agent
