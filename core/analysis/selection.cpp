#include "analysis/selection.hpp"

#include "analysis/code_map.hpp"
#include "analysis/heatmap.hpp"
#include "analysis/phases.hpp"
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

bool is_selected(const Process& process, const Selection& selection) {
    return selection.pid.value_or(process.pid) == process.pid &&
           (selection.ranks.empty() || std::ranges::binary_search(selection.ranks, process.rank_plus_one - 1)) &&
           (selection.user.empty() || selection.user == process.user) &&
           (selection.cgroup.empty() || is_in_cgroup(process.cgroup, selection.cgroup)) &&
           (selection.command.empty() || selection.command == process.command ||
            ::fnmatch(selection.command.c_str(), process.command.c_str(), 0) == 0);
}

int fitness(Source source, Purpose purpose) {
    constexpr std::array worst_first{Source::other, Source::faults, Source::timer, Source::ibs, Source::pebs};
    if (is_exact(source)) {
        const bool is_best = purpose == Purpose::addresses || purpose == Purpose::picture ||
                             (purpose == Purpose::shares && source == Source::trace);
        return is_best ? int{worst_first.size()} : 0;
    }
    return static_cast<int>(std::ranges::find(worst_first, source) - worst_first.begin()) % int{worst_first.size()};
}

/// The part of the selected time that a representative trace's windows cover.
double window_cover(const Profile& profile, const Selection& selection) {
    const Range time = selected_time(profile, selection);
    const Phases* const phases = selection.phase ? &phases_of(profile, {}) : nullptr;
    std::uint64_t covered = 0;
    for (const DetailWindow& window : trace_windows(profile.tables())) {
        const std::uint64_t begin = std::max(profile.elapsed(window.start), time.begin);
        const std::uint64_t end = std::min(profile.elapsed(window.end) + 1, time.end);
        if (begin < end && (phases == nullptr || phases->stretches.empty() ||
                            phases->stretches[phases->stretch_at(begin)].phase == selection.phase)) {
            covered += end - begin;
        }
    }
    return ratio(covered, time.end - time.begin);
}

} // namespace

Share StreamChoice::share_of(double weight, const Tally& whole) const {
    const Share share = memsample::share_of(weight, whole);
    return is_windowed()   ? window_error.range_of(share.value)
           : is_complete() ? Share{share.value, share.value, share.value}
                           : share;
}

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

std::vector<char> selected_threads(const Tables& tables, const Selection& selection) {
    std::vector<char> processes(tables.processes.size());
    for (std::size_t id = 0; id < processes.size(); ++id) {
        processes[id] = is_selected(tables.processes[id], selection) ? 1 : 0;
    }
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

StreamChoice all_streams(const Profile& profile, const Selection& selection) {
    StreamChoice choice;
    std::vector<std::string> present;
    for (const Stream& stream : profile.tables().streams) {
        present.push_back(fmt::format("{} ({})", name_of(stream.source), stream.event));
        if (selection.source.value_or(stream.source) == stream.source &&
            (selection.event.empty() || name_matches(selection.event, stream.event))) {
            choice.streams.push_back(stream.id);
        }
    }
    if (!selection.source && selection.event.empty()) {
        // Samples whose stream's description was lost to damage.
        choice.streams.push_back(0);
    } else if (choice.streams.empty()) {
        throw Error("no stream matches the selection; this session has: {}", join(present, ", "));
    }
    return choice;
}

std::uint64_t stored_samples(const Profile& profile, const StreamChoice& choice) {
    std::uint64_t samples = 0;
    for (const ChunkEntry& chunk : profile.session().sample_chunks()) {
        const bool is_chosen = std::ranges::any_of(
            choice.streams, [&](Id id) { return id == 0 || (chunk.streams & stream_bit(id)) != 0; });
        samples += is_chosen ? chunk.rows : 0;
    }
    return samples;
}

StreamChoice fittest_streams(const Profile& profile, const Selection& selection, Purpose purpose) {
    // Only hardware knows levels.
    purpose = selection.levels ? Purpose::time : purpose;
    const IdTable<Stream>& streams = profile.tables().streams;
    std::uint32_t sampled = 0;
    for (const ChunkEntry& chunk : profile.session().sample_chunks()) {
        sampled |= chunk.streams;
    }
    const auto has_samples = [&](Id id) { return id != 0 && (sampled & stream_bit(id)) != 0; };
    const std::vector<Id> allowed = all_streams(profile, selection).streams;
    // A trace that came out empty is the answer, and not a reason to show the timer's samples.
    const Stream& best = streams[*std::ranges::max_element(allowed, {}, [&](Id id) {
        const Source source = streams[id].source;
        // Outside its windows a run has only its samples.
        constexpr double cover_for_a_picture = 0.2;
        if (source == Source::trace && streams[id].reduction == Reduction::representative &&
            window_cover(profile, selection) <= (purpose == Purpose::picture ? cover_for_a_picture : 0)) {
            return std::pair(has_samples(id), -1);
        }
        return std::pair(has_samples(id) || source == Source::trace, fitness(source, purpose));
    })];

    StreamChoice choice{.source = best.source, .unit = best.unit, .reduction = best.reduction};
    choice.window_error = choice.is_windowed() ? WindowError(profile.tables()) : WindowError();
    for (const Id id : allowed) {
        const Stream& stream = streams[id];
        if (stream.source == best.source && stream.unit == best.unit &&
            (stream.unit == Unit::accesses || stream.event == best.event)) {
            choice.streams.push_back(id);
        } else if (has_samples(id) && is_exact(stream.source) == is_exact(best.source)) {
            choice.passed_over.push_back(id);
        }
    }
    return choice;
}

} // namespace memsample
