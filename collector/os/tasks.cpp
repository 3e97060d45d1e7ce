#include "os/tasks.hpp"

#include "support/error.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <map>

namespace memsample {
namespace {

/// The `stat` file of a process or a thread. It has no fields if that has gone.
class StatLine {
public:
    /// Counted from the end of the command's name.
    enum Field : std::uint8_t {
        letter = 1,
        parent,
        user = 12,
        system,
        child_user,
        child_system,
        threads = 18,
        start = 20,
        cpu = 37,
        real_time_priority
    };

    StatLine(const SystemRoot& root, const std::string& path) {
        const std::string line = root.text(path).value_or("");
        fields_ = split(std::string_view(line).substr(line.rfind(')') + 1), ' ');
    }

    bool has(Field field) const { return field < fields_.size(); }
    char state() const { return has(letter) ? fields_[letter][0] : '?'; }
    std::uint64_t number(Field field) const { return has(field) ? to_number(fields_[field]).value_or(0) : 0; }
    std::uint64_t time(Field field) const {
        return number(field) * (second / static_cast<std::uint64_t>(::sysconf(_SC_CLK_TCK)));
    }

private:
    std::vector<std::string> fields_;
};

StatLine thread_stat(const SystemRoot& root, std::uint32_t pid, std::uint32_t tid) {
    return {root, fmt::format("proc/{}/task/{}/stat", pid, tid)};
}

std::vector<std::uint32_t> numbered_entries(const std::filesystem::path& folder) {
    std::vector<std::uint32_t> numbers;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
        if (const auto number = to_number(entry->path().filename().string())) {
            numbers.push_back(static_cast<std::uint32_t>(*number));
        }
    }
    return numbers;
}

/// With cgroup v1 a process has several. This is the most telling one.
std::string cgroup_of(const SystemRoot& root, std::uint32_t tid) {
    constexpr std::array<std::string_view, 4> best_first{"perf_event", "", "name=systemd", "memory"};
    std::pair<std::size_t, std::string> best{SIZE_MAX, ""};
    for (const std::string& line : split(root.text(fmt::format("proc/{}/cgroup", tid)).value_or(""), '\n')) {
        const std::vector<std::string> parts = split(line, ':');
        if (parts.size() < 3) {
            continue;
        }
        const std::string path = join({parts.begin() + 2, parts.end()}, ":");
        const auto* const kind = std::ranges::find_first_of(best_first, split(parts[1], ','));
        best = std::min(
            best, {path == "/" ? best_first.size() + 1 : static_cast<std::size_t>(kind - best_first.begin()), path});
    }
    return best.second;
}

} // namespace

std::optional<TaskIdentity> read_identity(const SystemRoot& root, std::uint32_t tid) {
    TaskIdentity identity;
    for (const std::string& line : split(root.text(fmt::format("proc/{}/status", tid)).value_or(""), '\n')) {
        const std::vector<std::string> words = split(line, '\t');
        const auto number = [&](std::size_t index) {
            return static_cast<std::uint32_t>(index < words.size() ? to_number(words[index]).value_or(0) : 0);
        };
        if (line.starts_with("Tgid:")) {
            identity.pid = identity.inner_pid = number(1);
        } else if (line.starts_with("Uid:")) {
            identity.uid = number(2);
        } else if (line.starts_with("NStgid:")) {
            identity.inner_pid = number(words.size() - 1);
        } else if (line.starts_with("NSpid:")) {
            identity.inner_tid = number(words.size() - 1);
        }
    }
    const auto command = root.text(fmt::format("proc/{}/comm", tid));
    if (identity.pid == 0 || !command) {
        return std::nullopt;
    }
    identity.command = *command;
    identity.cgroup = cgroup_of(root, tid);
    return identity;
}

std::optional<TaskState> read_state(const SystemRoot& root, std::uint32_t tid) {
    const StatLine stat(root, fmt::format("proc/{}/stat", tid));
    if (!stat.has(StatLine::start)) {
        return std::nullopt;
    }
    return TaskState{stat.number(StatLine::start),
                     (stat.state() == 'Z' || stat.state() == 'X') && stat.number(StatLine::threads) <= 1,
                     {stat.time(StatLine::user) + stat.time(StatLine::child_user),
                      stat.time(StatLine::system) + stat.time(StatLine::child_system)}};
}

std::uint64_t thread_user_time(const SystemRoot& root, std::uint32_t tid) {
    return thread_stat(root, tid, tid).time(StatLine::user);
}

bool is_stopped(const SystemRoot& root, std::uint32_t pid) {
    const auto state_of = [&](std::uint32_t tid) { return thread_stat(root, pid, tid).state(); };
    const auto is_stop = [](char state) { return state == 'T' || state == 't'; };
    const char state = state_of(pid);
    // The first thread may have ended before the others.
    return state == 'Z' ? std::ranges::any_of(list_threads(root, pid), is_stop, state_of) : is_stop(state);
}

std::set<int> last_cpus_of(const SystemRoot& root, std::uint32_t pid) {
    std::set<int> cpus;
    for (const std::uint32_t tid : list_threads(root, pid)) {
        const StatLine stat = thread_stat(root, pid, tid);
        if (stat.has(StatLine::cpu) && stat.number(StatLine::real_time_priority) == 0) {
            cpus.insert(static_cast<int>(stat.number(StatLine::cpu)));
        }
    }
    return cpus;
}

std::vector<std::uint32_t> list_threads(const SystemRoot& root, std::uint32_t pid) {
    return numbered_entries(root.path(fmt::format("proc/{}/task", pid)));
}

std::vector<std::uint32_t> list_descendants(const SystemRoot& root, const std::vector<std::uint32_t>& pids) {
    std::map<std::uint64_t, std::vector<std::uint32_t>> children;
    for (const std::uint32_t pid : numbered_entries(root.path("proc"))) {
        children[StatLine(root, fmt::format("proc/{}/stat", pid)).number(StatLine::parent)].push_back(pid);
    }
    std::vector<std::uint32_t> family = pids;
    std::set<std::uint32_t> seen(pids.begin(), pids.end());
    seen.insert(static_cast<std::uint32_t>(::getpid()));
    for (std::size_t next = 0; next < family.size(); ++next) {
        std::ranges::copy_if(children[family[next]], std::back_inserter(family),
                             [&seen](std::uint32_t child) { return seen.insert(child).second; });
    }
    return {family.begin() + std::ssize(pids), family.end()};
}

std::string user_name(std::uint32_t uid) {
    std::array<char, 4096> room{};
    passwd entry{};
    passwd* found = nullptr;
    ::getpwuid_r(uid, &entry, room.data(), room.size(), &found);
    return found != nullptr ? found->pw_name : std::to_string(uid);
}

std::filesystem::path find_cgroup(const SystemRoot& root, const std::string& name) {
    std::filesystem::path mount;
    for (const std::string& line : split(root.text("proc/self/mounts").value_or(""), '\n')) {
        // DEVICE FOLDER TYPE OPTIONS. Where v1 has the controller, v2 lacks it.
        const std::vector<std::string> words = split(line, ' ');
        if (words.size() > 3 && (words[2] == "cgroup" ? std::ranges::count(split(words[3], ','), "perf_event") > 0
                                                      : words[2] == "cgroup2" && mount.empty())) {
            mount = words[1];
        }
    }
    if (mount.empty()) {
        throw Error("-G needs cgroup v2, or v1's perf_event controller, and neither is mounted");
    }
    const std::filesystem::path given(name);
    const bool is_whole_path = (name + "/").starts_with(mount.string() + "/");
    std::filesystem::path folder =
        root.path((is_whole_path ? given : mount / given.relative_path()).relative_path().string());
    if (std::error_code ignored; !std::filesystem::is_directory(folder, ignored)) {
        throw Error("there is no cgroup {} under {}; /proc/PID/cgroup gives that of a process", name, mount.string());
    }
    return folder;
}

} // namespace memsample
