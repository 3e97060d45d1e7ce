#pragma once

#include "model/records.hpp"
#include "protocol/channel.hpp"
#include "support/file.hpp"

namespace memsample {

/// The recorder's end of the memory that it shares with agents. It listens from its construction, for
/// as long as the constructing thread lives.
class SharedChannel {
public:
    SharedChannel();
    SharedChannel(const SharedChannel&) = delete;
    SharedChannel& operator=(const SharedChannel&) = delete;
    ~SharedChannel();

    agent::Channel& operator*() const { return *channel_; }
    agent::Channel* operator->() const { return channel_; }
    /// By which a process of this user can open it.
    std::string path() const;
    /// How it shows in a process's mappings.
    static bool is_mapped_as(std::string_view path);

    /// Every traced thread goes native for good. Only for the constructing thread.
    void stop_listening();
    /// Counts what an agent can't see for itself.
    void note_obstacle(agent::Obstacle obstacle, std::string_view name);
    /// What the agents have counted.
    std::vector<Untraced> untraced() const;

private:
    File memory_;
    agent::Channel* channel_;
    bool is_listening_ = true;
};

/// By which other processes can open a file that this one holds.
std::string path_of_descriptor(const File& file);

} // namespace memsample
