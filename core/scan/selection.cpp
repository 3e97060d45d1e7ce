#include "scan/selection.hpp"

#include "model/outcome.hpp"
#include "support/clock_time.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace memsample {
namespace {

template <class Parse> Range parse_range(std::string_view text, std::string_view example, Parse parse) {
    const std::vector<std::string> ends = split(text, ',');
    if (ends.size() != 2) {
        throw Error("'{}' is not a range: give its start and end with one comma between them, as in {}", text, example);
    }
    Range range;
    range.begin = trim(ends[0]).empty() ? range.begin : parse(ends[0]);
    range.end = trim(ends[1]).empty() ? range.end : parse(ends[1]);
    if (range.begin >= range.end) {
        throw Error("the range '{}' does not end after its start", text);
    }
    return range;
}

bool is_in_cgroup(const std::string& path, std::string_view given) {
    const std::string wanted = (std::filesystem::path("/") / given / "").lexically_normal().parent_path();
    const auto matches = [&](const std::string& glob) {
        return ::fnmatch(glob.c_str(), path.c_str(), FNM_LEADING_DIR) == 0;
    };
    // systemd's names have backslashes, which a glob would swallow.
    return (wanted == "/" ? path == "/" : (path + "/").starts_with(wanted + "/")) || matches(wanted) ||
           (!given.starts_with('/') && matches("*" + wanted));
}

/// A heap object also goes by its line, and one that has no name of its own by its function.
bool goes_by_its_allocation(const DataObject& object, const HeapChains& chains, const std::string& name) {
    if (object.chain == 0) {
        return false;
    }
    CodePlace function = chains.place(object.chain);
    function.line = 0;
    return name == file_and_line(object.file, object.line) ||
           (object.naming == Naming::site && name_matches(name, function.describe()));
}

bool is_selected(const Process& process, const Selection& selection) {
    return selection.pid.value_or(process.pid) == process.pid &&
           (selection.ranks.empty() || std::ranges::binary_search(selection.ranks, process.rank_plus_one - 1)) &&
           (selection.user.empty() || selection.user == process.user) &&
           (selection.cgroup.empty() || is_in_cgroup(process.cgroup, selection.cgroup)) &&
           (selection.command.empty() || selection.command == process.command ||
            ::fnmatch(selection.command.c_str(), process.command.c_str(), 0) == 0);
}

} // namespace

Range parse_time_range(std::string_view text) {
    return parse_range(text, "1.5,3 or 200ms,1s", [](std::string_view end) { return parse_duration(end, second); });
}

void select_time(Selection& selection, std::string_view text) {
    if (!ClockTime::is_meant_by(text)) {
        selection.time = parse_time_range(text);
        return;
    }
    // Only the form can be checked before a session is open.
    parse_range(text, "14:05,14:10", [order = std::uint64_t{0}](std::string_view end) mutable {
        ClockTime::is_meant_by(end) ? ClockTime(end).wall_time(0, 0) : parse_duration(end, second);
        return ++order;
    });
    selection.clock_time = text;
}

void resolve_clock_time(Selection& selection, const Profile& profile) {
    if (selection.clock_time.empty()) {
        return;
    }
    const Run& run = profile.tables().run;
    if (run.wall_time == 0) {
        throw Error("this session has no wall clock; give --time in seconds from its start");
    }
    const std::uint64_t start = run.wall_time - (run.start_time - profile.session().start_time());
    const std::uint64_t end = start + profile.duration();
    const std::string text = std::exchange(selection.clock_time, {});
    const Range wall = parse_range(text, "14:05,14:10", [&, from = start](std::string_view given) mutable {
        const std::uint64_t time = ClockTime::is_meant_by(given) ? ClockTime(given).wall_time(from, std::max(from, end))
                                                                 : start + parse_duration(given, second);
        from = std::max(from, time);
        return time;
    });
    if (wall.end <= start || wall.begin > end) {
        throw Error("{} is outside the recording, which ran from {} to {}", text, format_clock_time(start),
                    format_clock_time(end));
    }
    selection.time = {wall.begin - std::min(wall.begin, start), wall.end == UINT64_MAX ? wall.end : wall.end - start};
}

Range selected_time(const Profile& profile, const Selection& selection) {
    const Range asked = selection.time.value_or(Range{});
    const std::uint64_t last = std::min(profile.duration(), UINT64_MAX - 1);
    const std::uint64_t begin = std::min(asked.begin, last);
    return {begin, std::max(std::min(asked.end, last + 1), begin + 1)};
}

std::vector<char> objects_named(const Profile& profile, const std::string& name) {
    const ObjectMap& objects = profile.objects();
    const auto wanted_id = to_number(name);
    // Names in brackets would be character classes to a glob.
    const std::string bracketed = "[" + name + "]";
    const bool is_literal = name.starts_with('[') && name.ends_with(']');
    const auto is_meant = [&](std::size_t id) {
        const DataObject& object = objects[id];
        if (wanted_id) {
            return id == *wanted_id;
        }
        if (is_literal) {
            return object.name == name;
        }
        return object.source.goes_by(name) || goes_by_its_allocation(object, profile.chains(), name) ||
               object.name == bracketed || name_matches(name, object.name) ||
               glob_matches(name, base_name(object.name));
    };
    std::vector<char> passes(objects.size());
    for (std::size_t id = 0; id < passes.size(); ++id) {
        passes[id] = is_meant(id) ? 1 : 0;
    }
    return passes;
}

std::vector<char> selected_processes(const Tables& tables, const Selection& selection) {
    std::vector<char> processes(tables.processes.size());
    for (std::size_t id = 0; id < processes.size(); ++id) {
        processes[id] = is_selected(tables.processes[id], selection) ? 1 : 0;
    }
    return processes;
}

std::vector<char> selected_threads(const Tables& tables, const Selection& selection) {
    const std::vector<char> processes = selected_processes(tables, selection);
    std::vector<char> threads(tables.threads.size());
    for (std::size_t id = 0; id < threads.size(); ++id) {
        const Thread& thread = tables.threads[id];
        threads[id] = selection.tid.value_or(thread.tid) == thread.tid
                          ? processes[thread.process < processes.size() ? thread.process : 0]
                          : char{0};
    }
    return threads;
}

Range parse_address_range(std::string_view text) {
    return parse_range(text, "0x7f1000,0x7f2000", [](std::string_view end) {
        const auto address = to_number(end, 16);
        if (!address) {
            throw Error("'{}' is not a hexadecimal address", end);
        }
        return *address;
    });
}

std::bitset<32> parse_levels(std::string_view text) {
    constexpr std::string_view miss = "-miss";
    std::bitset<32> levels;
    for (const std::string& part : split(text, ',')) {
        std::string_view name = trim(part);
        const bool missed = lower_case(name).ends_with(miss);
        name.remove_suffix(missed ? miss.size() : 0);
        levels.set(level_code(Outcome{parse_enum<Level>(name), missed}.pack()));
    }
    return levels;
}

} // namespace memsample
