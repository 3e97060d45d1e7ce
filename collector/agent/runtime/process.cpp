#include "runtime/process.hpp"

#include "runtime/gates.hpp"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>

namespace memsample::agent {
namespace {

Channel* shared_channel = nullptr;

} // namespace

std::atomic<bool> memsample_stopped = true;

bool connect(const char* path) {
    const RawFile file(path, O_RDWR);
    const long address = system_call(SYS_mmap, nullptr, Channel::mapped_bytes(), PROT_READ | PROT_WRITE,
                                     MAP_SHARED | MAP_NORESERVE, file.descriptor(), 0);
    std::uint32_t version = 0;
    file.read_at(offsetof(Channel, settings), &version, sizeof version);
    if (address < 0 || version != protocol_version) {
        return false;
    }
    system_call(SYS_madvise, address, Channel::mapped_bytes(), MADV_DONTDUMP);
    shared_channel = std::bit_cast<Channel*>(address);
    return true;
}

void unmap_segments() {
    system_call(SYS_munmap, shared_channel->segment(0), segment_count * segment_bytes);
}

Channel& channel() {
    return *shared_channel;
}

bool recorder_listens() {
    // The kernel clears the holder's id when it dies.
    return (shared_channel->listener[0] & FUTEX_TID_MASK) != 0;
}

void note_obstacle(Obstacle obstacle, const char* name) {
    ObstacleLog& log = shared_channel->obstacles[static_cast<std::size_t>(obstacle)];
    if (log.count++ > 0) {
        return;
    }
    log.first_time = read_clock(CLOCK_MONOTONIC);
    if (name == nullptr) {
        system_call(SYS_prctl, PR_GET_NAME, log.first_name.data());
        return;
    }
    for (std::size_t index = 0; index + 1 < log.first_name.size() && name[index] != '\0'; ++index) {
        log.first_name[index] = name[index];
    }
}

void stop_process(Obstacle obstacle) {
    if (!memsample_stopped.exchange(true) && obstacle != Obstacle::none) {
        note_obstacle(obstacle);
    }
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
    return address != 0 && system_call(SYS_rt_sigprocmask, SIG_BLOCK, address, nullptr, 8) == 0;
}

} // namespace memsample::agent
