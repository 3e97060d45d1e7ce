#include "runtime/process.hpp"

#include "runtime/gates.hpp"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace memsample::agent {
namespace {

/// Each is mapped when it is first needed, and stays so. The first comes with the channel.
std::array<std::atomic<std::uint8_t*>, segment_count> segments;
Channel* shared_channel = nullptr;
Channel* tracers_view = nullptr;

Channel* as_view(long address, std::size_t bytes) {
    return address >= 0 && system_call(SYS_madvise, address, bytes, MADV_DONTDUMP) == 0
               ? std::bit_cast<Channel*>(address)
               : nullptr;
}

/// It needs no descriptor, which the process may no longer be able to open.
Channel* map_again(const void* start, std::size_t bytes) {
    return as_view(system_call(SYS_mremap, start, 0, bytes, MREMAP_MAYMOVE), bytes);
}

} // namespace

std::atomic<bool> memsample_stopped = true;

bool connect(const char* path) {
    const RawFile file(path, O_RDWR);
    const std::size_t bytes = Channel::bytes_before(1);
    std::uint32_t version = 0;
    file.read_at(offsetof(Channel, settings), &version, sizeof version);
    if (version == protocol_version) {
        shared_channel = as_view(system_call(SYS_mmap, nullptr, bytes, PROT_READ | PROT_WRITE,
                                             MAP_SHARED | MAP_NORESERVE, file.descriptor(), 0),
                                 bytes);
    }
    segments.front() = shared_channel != nullptr ? shared_channel->segment(0) : nullptr;
    return shared_channel != nullptr;
}

std::uint8_t* reach_segment(std::size_t index) {
    std::size_t below = index;
    while (segments[below] == nullptr) {
        --below;
    }
    const std::size_t gap = (index - below) * segment_bytes;
    if (auto* const start =
            reinterpret_cast<std::uint8_t*>(gap > 0 ? map_again(segments[below], gap + segment_bytes) : nullptr)) {
        system_call(SYS_munmap, start, gap);
        segments[index] = start + gap;
    }
    return segments[index];
}

bool map_whole_channel() {
    return (tracers_view = map_again(shared_channel, Channel::mapped_bytes())) != nullptr;
}

void unmap_whole_channel() {
    system_call(SYS_munmap, std::exchange(tracers_view, nullptr), Channel::mapped_bytes());
}

Channel* whole_channel() {
    return tracers_view;
}

Channel& channel() {
    return *shared_channel;
}

bool recorder_listens() {
    // The kernel clears the holder's id when it dies.
    return shared_channel != nullptr && (shared_channel->listener[0] & FUTEX_TID_MASK) != 0;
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

bool is_guest_in_this_memory() {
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
