#pragma once

#include "profile/profile.hpp"
#include "support/line_range.hpp"
#include "support/range.hpp"

#include <bitset>

namespace memsample {

/// Which samples a view looks at: those that meet every condition that is set.
struct Selection {
    std::optional<std::uint32_t> pid;
    std::optional<std::uint32_t> tid;
    std::vector<std::uint32_t> ranks; ///< sorted; empty for all
    std::string user;
    std::string cgroup;        ///< a glob, or a path that stands for those below it too
    std::string command;       ///< a glob
    std::optional<Range> time; ///< nanoseconds into the recording
    std::string clock_time;    ///< a range with a time of day, until resolve_clock_time turns it into `time`
    std::optional<Range> address;
    std::string function;           ///< a glob, tried on every function of the inline chain
    std::optional<LineRange> lines; ///< tried on every frame of the inline chain
    std::string object;             ///< a name, a glob or an id
    std::optional<AccessKind> kind;
    std::optional<std::bitset<32>> levels; ///< by level_code
    std::optional<Source> source;
    std::string event; ///< a glob
    std::optional<std::uint32_t> phase;
    std::vector<Range> phase_times; ///< in order. A scan needs them, and with_phase_times finds them.
    std::uint64_t seed = 1;         ///< for the addresses that an approximate trace makes up

    /// Whether it may leave out some of a thread's rows, and not only whole threads and streams.
    bool picks_rows() const {
        return time || address || !function.empty() || lines || !object.empty() || kind || levels || phase;
    }

    /// The conditions that choose threads, without the others.
    Selection only_threads() const { return {pid, tid, ranks, user, cgroup, command}; }

    bool operator==(const Selection&) const = default;
};

/// The same selection, but of this kind of access, or of any.
inline Selection with_kind(Selection selection, std::optional<AccessKind> kind) {
    selection.kind = kind;
    return selection;
}

/// `A,B` in seconds or with units; either may be left out.
Range parse_time_range(std::string_view text);
/// Sets `time`, or `clock_time` if an end is a time of day.
void select_time(Selection& selection, std::string_view text);
/// Throws if the session has no wall clock, or the range lies outside it.
void resolve_clock_time(Selection& selection, const Profile& profile);
/// The part of the recording that the selection's time covers; never empty.
Range selected_time(const Profile& profile, const Selection& selection);

/// For each object, whether it has this name, glob or id.
std::vector<char> objects_named(const Profile& profile, const std::string& name);

/// For each process, whether the selection allows it.
std::vector<char> selected_processes(const Tables& tables, const Selection& selection);
/// For each thread, whether the selection allows it.
std::vector<char> selected_threads(const Tables& tables, const Selection& selection);
/// `A,B` in hexadecimal.
Range parse_address_range(std::string_view text);
/// Level names with commas between them.
std::bitset<32> parse_levels(std::string_view text);

/// How one condition is given on a command line.
struct SelectionOption {
    const char* name;
    const char* value_name;
    const char* help;
    void (*apply)(Selection&, std::string_view);
};
std::span<const SelectionOption> selection_options();

} // namespace memsample
