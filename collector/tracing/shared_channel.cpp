#include "tracing/shared_channel.hpp"

#include "os/clock.hpp"
#include "tracing/obstacles.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

namespace memsample {
namespace {

pthread_mutex_t* listener_of(agent::Channel& channel) {
    static_assert(sizeof(pthread_mutex_t) <= sizeof channel.listener);
    return reinterpret_cast<pthread_mutex_t*>(&channel.listener);
}

agent::Channel* map_channel(const File& memory) {
    // Sealed, since a process that shrank it would crash the recorder.
    const bool is_sized = memory && ::ftruncate(memory.descriptor(), agent::Channel::mapped_bytes()) == 0 &&
                          ::fcntl(memory.descriptor(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) == 0;
    void* const address = is_sized ? ::mmap(nullptr, agent::Channel::mapped_bytes(), PROT_READ | PROT_WRITE,
                                            MAP_SHARED | MAP_NORESERVE, memory.descriptor(), 0)
                                   : MAP_FAILED;
    if (address == MAP_FAILED) {
        throw Error("cannot create the memory that it shares with the program: {}", errno_text());
    }
    return static_cast<agent::Channel*>(address);
}

} // namespace

SharedChannel::SharedChannel()
    : memory_(::memfd_create("memsample-channel", MFD_CLOEXEC | MFD_ALLOW_SEALING)), channel_(map_channel(memory_)) {
    channel_->settings = {};
    pthread_mutexattr_t attributes;
    ::pthread_mutexattr_init(&attributes);
    ::pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    ::pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    ::pthread_mutex_init(listener_of(*channel_), &attributes);
    ::pthread_mutex_lock(listener_of(*channel_));
}

SharedChannel::~SharedChannel() {
    stop_listening();
    ::munmap(channel_, agent::Channel::mapped_bytes());
}

std::string SharedChannel::path() const {
    return path_of_descriptor(memory_);
}

bool SharedChannel::is_mapped_as(std::string_view path) {
    return agent::is_channel_file(path);
}

void SharedChannel::stop_listening() {
    if (std::exchange(is_listening_, false)) {
        ::pthread_mutex_unlock(listener_of(*channel_));
    }
}

void SharedChannel::note_obstacle(agent::Obstacle obstacle, std::string_view name) {
    if (agent::ObstacleLog& log = channel_->obstacles.at(static_cast<std::size_t>(obstacle)); log.count++ == 0) {
        log.first_time = now();
        name.copy(log.first_name.data(), log.first_name.size() - 1);
    }
}

std::vector<Untraced> SharedChannel::untraced() const {
    std::vector<Untraced> rows;
    for (unsigned index = 1; index < agent::obstacle_count; ++index) {
        if (const agent::ObstacleLog& log = channel_->obstacles.at(index); log.count > 0) {
            const std::string name(log.first_name.begin(), log.first_name.end());
            rows.push_back({std::string(obstacle_text(static_cast<agent::Obstacle>(index))), log.count, log.first_time,
                            name.substr(0, name.find('\0'))});
        }
    }
    return rows;
}

std::string path_of_descriptor(const File& file) {
    return fmt::format("/proc/{}/fd/{}", ::getpid(), file.descriptor());
}

} // namespace memsample
