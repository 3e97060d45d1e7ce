#include "tracing/agent_environment.hpp"

#include "os/libraries.hpp"
#include "protocol/admission.hpp"

#include <algorithm>

namespace memsample {
namespace {

template <std::size_t Size> void copy_text(std::array<char, Size>& to, const std::string& text) {
    text.copy(to.data(), Size - 1);
}

/// LD_PRELOAD has no way to quote.
std::string preloadable_path(const std::string& path, const File& file) {
    return path.find_first_of(" :$") == std::string::npos && path.size() < agent::Settings().agent_path.size()
               ? path
               : path_of_descriptor(file);
}

} // namespace

std::filesystem::path agent_path(std::string_view name) {
    std::error_code ignored;
    return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() /
           MEMSAMPLE_AGENT_FOLDER / name;
}

agent::FileIdentity own_loader() {
    return agent::identity_of(own_loader_path().c_str());
}

AgentEnvironment::AgentEnvironment(SharedChannel& channel, std::string_view agent_name,
                                   const std::filesystem::path& companion)
    : agent_(File::open(agent_path(agent_name))), companion_(companion.empty() ? File() : File::open(companion)) {
    agent::Settings& settings = channel->settings;
    settings.seccomp_filters = agent::count_seccomp_filters().value_or(0);
    settings.loader = own_loader();
    settings.pid_namespace = agent::own_pid_namespace();
    copy_text(settings.agent_path, preloadable_path(agent_path(agent_name), agent_));
    copy_text(settings.companion_path, preloadable_path(companion, companion_));
    copy_text(settings.channel_path, channel.path());

    for (char** entry = environ; *entry != nullptr; ++entry) {
        entries_.emplace_back(*entry);
    }
    const char* const others = agent::preloaded_libraries(environ);
    entries_.push_back(fmt::format("{}{}:{}:{}", agent::preload_variable, settings.agent_path.data(),
                                   settings.companion_path.data(), others != nullptr ? others : ""));
    entries_.push_back(fmt::format("{}{}", agent::channel_variable, channel.path()));
    point_at_entries();
}

void AgentEnvironment::replace(const std::string& entry) {
    const std::string name = entry.substr(0, entry.find('=') + 1);
    std::erase_if(entries_, [&](const std::string& known) { return known.starts_with(name); });
    // The agent looks for its own two at the very end.
    entries_.insert(entries_.end() - 2, entry);
    point_at_entries();
}

void AgentEnvironment::point_at_entries() {
    pointers_.assign(entries_.size() + 1, nullptr);
    std::ranges::transform(entries_, pointers_.begin(), [](std::string& entry) { return entry.data(); });
}

} // namespace memsample
