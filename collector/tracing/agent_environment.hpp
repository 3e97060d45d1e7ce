#pragma once

#include "tracing/shared_channel.hpp"

#include <unistd.h>

namespace memsample {

/// Where one of the agent's libraries is installed.
std::filesystem::path agent_path(std::string_view name);

/// The dynamic loader that runs this program.
agent::FileIdentity own_loader();

/// This process's environment, with what takes an agent into a program, and through each exec after that.
class AgentEnvironment {
public:
    /// `companion` is a library to preload after the agent; it may be empty. Fills in the channel's paths, and what the
    /// agent needs to judge an exec.
    AgentEnvironment(SharedChannel& channel, std::string_view agent_name, const std::filesystem::path& companion);

    /// Puts `NAME=VALUE` in the place of that variable.
    void replace(const std::string& entry);
    /// For the forked child, before its exec.
    void apply() { environ = pointers_.data(); }

private:
    void point_at_entries();

    File agent_;
    File companion_;
    std::vector<std::string> entries_;
    std::vector<char*> pointers_;
};

} // namespace memsample
