#include "base/environment.hpp"

#include "base/process.hpp"
#include "base/sandbox.hpp"
#include "base/text.hpp"
#include "protocol/admission.hpp"

#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace memsample::agent {
namespace {

/// The path of a descriptor, for an exec that names no file.
const char* path_of_descriptor(ExecRoom& room, int descriptor) {
    join_into(room.path, {"/proc/thread-self/fd/", Decimal(static_cast<std::uint32_t>(descriptor)).text()});
    return room.path.data();
}

Admission judge_exec(const char* path, int folder, const char* const* environment) {
    const Settings& settings = channel().settings;
    Admission admission = judge_environment(environment);
    admission += judge_program(settings, path, folder);
    admission += {obstacle_in_process(settings.pid_namespace)};
    // The loader would complain of a library that it can't open.
    const bool can_connect =
        system_call(SYS_faccessat, AT_FDCWD, settings.agent_path.data(), R_OK) == 0 &&
        (settings.agrees || system_call(SYS_faccessat, AT_FDCWD, settings.channel_path.data(), R_OK | W_OK) == 0);
    return admission += {can_connect ? Obstacle::none : Obstacle::out_of_reach};
}

bool add_agent_entries(ExecRoom& room, const char* const* environment) {
    const Settings& settings = channel().settings;
    std::size_t count = 0;
    for (; environment[count] != nullptr; ++count) {
        if (count + 3 >= room.entries.size()) {
            return false;
        }
        room.entries[count] = environment[count];
    }
    room.entries[count] = room.preload.data();
    room.entries[count + 1] = room.channel.data();
    room.entries[count + 2] = nullptr;
    // The loader obeys the last LD_PRELOAD, so the program's own stays where it is.
    const char* const others = preloaded_libraries(environment);
    return join_into(room.preload, {preload_variable, settings.agent_path.data(), ":", settings.companion_path.data(),
                                    ":", others != nullptr ? others : ""}) &&
           join_into(room.channel, {channel_variable, settings.channel_path.data()});
}

/// The channel's entry; null if the environment doesn't end with one.
char** find_agent_entry(char** environment) {
    char** end = environment;
    while (*end != nullptr) {
        ++end;
    }
    return end - environment >= 2 && std::string_view(end[-1]).starts_with(channel_variable) &&
                   std::string_view(end[-2]).starts_with(preload_variable)
               ? end - 1
               : nullptr;
}

/// Removes the two entries that end with `last`, and blanks their text.
void remove_agent_entries(char** last) {
    for (char* const text : {last[-1], last[0]}) {
        std::fill_n(text, std::string_view(text).size(), '\0');
    }
    // Some programs find the auxiliary vector by walking past the environment, so it starts earlier.
    last[-1] = nullptr;
    last[0] = std::bit_cast<char*>(std::uint64_t{AT_IGNORE});
}

} // namespace

bool enter_program(int count, char** arguments, char** environment) {
    char** const entry = find_agent_entry(environment);
    if (entry == nullptr) {
        return false;
    }
    const bool has_connected = connect(*entry + channel_variable.size(), count > 0 ? arguments[0] : "");
    remove_agent_entries(entry);
    if (has_connected) {
        ++channel().agents_started;
    }
    return has_connected;
}

bool may_follow_exec() {
    const std::optional<std::uint32_t> filters = is_sandboxed() ? UINT32_MAX : count_seccomp_filters();
    if (filters.value_or(UINT32_MAX) <= channel().settings.seccomp_filters) {
        return true;
    }
    const bool lacks_descriptor = !filters && RawFile("/", RawFile::Plainly{}).descriptor() == -EMFILE;
    note_obstacle(filters ? Obstacle::seccomp : lacks_descriptor ? Obstacle::no_descriptor : Obstacle::out_of_reach);
    return false;
}

const char* find_on_path(ExecRoom& room, const char* name, int working_folder) {
    std::string_view folders = "/bin:/usr/bin";
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        folders = std::string_view(*entry).starts_with("PATH=") ? *entry + 5 : folders;
    }
    for (bool has_more = std::string_view(name).find('/') == std::string_view::npos; has_more;) {
        const std::string_view folder(folders.data(), std::min(folders.find(':'), folders.size()));
        has_more = folder.size() < folders.size();
        folders.remove_prefix(folder.size() + (has_more ? 1 : 0));
        if (struct stat status{}; join_into(room.path, {folder, folder.empty() ? "" : "/", name}) &&
                                  system_call(SYS_newfstatat, working_folder, room.path.data(), &status, 0) == 0 &&
                                  S_ISREG(status.st_mode) &&
                                  system_call(SYS_faccessat, working_folder, room.path.data(), X_OK) == 0) {
            return room.path.data();
        }
    }
    return name;
}

std::uint64_t environment_for_exec(ExecRoom& room, int folder, std::uint64_t path, std::uint64_t environment) {
    static constexpr const char* empty_environment = nullptr;
    // The kernel reads the path first, and so finds a bad pointer without a crash.
    const long access = system_call(SYS_faccessat, folder, path, X_OK);
    const bool names_no_file = access == -ENOENT && *std::bit_cast<const char*>(path) == '\0' && folder >= 0;
    if ((access != 0 && !names_no_file) || (environment != 0 && !is_readable(environment)) || !passes_agent_on()) {
        return environment;
    }

    const char* const program = names_no_file ? path_of_descriptor(room, folder) : std::bit_cast<const char*>(path);
    const char* const* const entries =
        environment != 0 ? std::bit_cast<const char* const*>(environment) : &empty_environment;
    if (char** const entry = find_agent_entry(const_cast<char**>(entries));
        entry != nullptr &&
        *entry + channel_variable.size() == std::string_view(channel().settings.channel_path.data())) {
        // One of the hooks further out has added them already.
        return environment;
    }
    Obstacle obstacle = judge_exec(program, folder, entries).obstacle;
    if (obstacle == Obstacle::none && !add_agent_entries(room, entries)) {
        obstacle = Obstacle::out_of_room;
    }
    if (obstacle != Obstacle::none) {
        note_obstacle(obstacle, program);
        return environment;
    }
    return word_of(room.entries.data());
}

} // namespace memsample::agent
