#include "export/exports.hpp"
#include "export/tracks.hpp"
#include "profile/code_map.hpp"
#include "scan/scan.hpp"
#include "support/clock_time.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace memsample {
namespace {

/// The sampled addresses have Extrae's numbers, so that its configurations show them.
enum ParaverType : std::uint32_t {
    load_address = 32'000'000,
    store_address = 32'000'001,
    first_of_tracks = 70'000'000, ///< one for each Track::Kind
    sampled_function = 70'000'010,
    sampled_object,
    first_of_counters = 70'000'020,
};

/// Paraver's tasks and threads count from 1, with no gaps.
class ParaverModel {
public:
    ParaverModel(const Tables& tables, const Tracks& all) : tables_(tables) {
        std::map<std::pair<std::uint32_t, Id>, std::set<Id>> by_rank;
        for (const Track& track : all.tracks) {
            if (const Process& process = tables.processes[tables.threads[track.thread].process];
                track.kind >= Track::Kind::functions) {
                by_rank[{process.rank_plus_one, process.id}].insert(track.thread);
            }
        }
        for (const auto& [process, threads] : by_rank) {
            tasks_.emplace_back(threads.begin(), threads.end());
            for (std::size_t number = 0; const Id thread : threads) {
                places_[thread] = fmt::format("0:1:{}:{}", tasks_.size(), ++number);
            }
        }
        if (tasks_.empty()) {
            tasks_.push_back({0});
        }
    }

    /// CPU, application, task and thread. What concerns the whole run goes to the first thread.
    std::string_view place(std::uint64_t thread) const {
        const auto found = places_.find(thread);
        return found != places_.end() ? std::string_view(found->second) : "0:1:1:1";
    }

    std::string header(std::uint64_t duration) const {
        std::vector<std::string> tasks;
        std::ranges::transform(tasks_, std::back_inserter(tasks),
                               [](const auto& threads) { return fmt::format("{}:1", threads.size()); });
        return fmt::format("#Paraver ({:%d/%m/%Y at %H:%M}):{}_ns:1({}):1:{}({})\n",
                           local_time(static_cast<std::time_t>(tables_.run.wall_time / second)), duration,
                           std::max(tables_.run.cpus, 1U), tasks.size(), join(tasks, ","));
    }

    void write_rows(std::ostream& out) const {
        out << fmt::format("LEVEL NODE SIZE 1\n{}\n\nLEVEL TASK SIZE {}\n",
                           tables_.run.host.empty() ? "node" : printable(tables_.run.host), tasks_.size());
        std::vector<std::string> threads;
        for (const std::vector<Id>& task : tasks_) {
            const Process& process = tables_.processes[tables_.threads[task.front()].process];
            out << fmt::format("{} ({})\n", process_label(process), process.pid);
            for (const Id thread : task) {
                threads.push_back(fmt::format("{}: {} ({})\n", process_label(process),
                                              printable(tables_.threads[thread].name), tables_.threads[thread].tid));
            }
        }
        out << fmt::format("\nLEVEL THREAD SIZE {}\n{}", threads.size(), join(threads, ""));
    }

private:
    const Tables& tables_;
    std::vector<std::vector<Id>> tasks_;
    std::map<std::uint64_t, std::string> places_;
};

/// The types of event, and the names of their values.
class ParaverLabels {
public:
    void name_type(std::uint32_t type, std::string name) { types_[type].name = std::move(name); }

    std::size_t value_of(std::uint32_t type, const std::string& name) {
        auto& values = types_[type].values;
        return values.try_emplace(name, values.size() + 1).first->second;
    }

    void write(std::ostream& out) const {
        out << "DEFAULT_OPTIONS\n\nLEVEL THREAD\nUNITS NANOSEC\n\nDEFAULT_SEMANTIC\n\nTHREAD_FUNC State As Is\n\n"
               "STATES\n0 Idle\n1 Running\n\nSTATES_COLOR\n0 {117,195,255}\n1 {0,0,255}\n";
        for (const auto& [number, type] : types_) {
            out << fmt::format("\nEVENT_TYPE\n0 {} {}\n{}", number, type.name,
                               type.values.empty() ? "" : "VALUES\n0 None\n");
            for (const auto& [name, value] : type.values) {
                out << fmt::format("{} {}\n", value, printable(name));
            }
        }
    }

private:
    struct EventType {
        std::string name;
        std::map<std::string, std::size_t> values;
    };
    std::map<std::uint32_t, EventType> types_;
};

using TimedLines = std::vector<std::pair<std::uint64_t, std::string>>;

TimedLines lines_of_tracks(const Tracks& all, const ParaverModel& model, ParaverLabels& labels) {
    constexpr std::array type_names{"Phase", "Gap in the samples", "Function with most samples", "MPI call"};
    TimedLines lines;
    const auto add_event = [&](Id thread, std::uint64_t time, std::uint32_t type, std::uint64_t value) {
        lines.emplace_back(time, fmt::format("2:{}:{}:{}:{}\n", model.place(thread), time, type, value));
    };
    for (const Track& track : all.tracks) {
        const auto type = first_of_tracks + static_cast<std::uint32_t>(track.kind);
        labels.name_type(type, type_names.at(static_cast<std::size_t>(track.kind)));
        for (const TrackSlice& slice : track.slices) {
            if (track.kind == Track::Kind::functions) {
                lines.emplace_back(slice.time.begin, fmt::format("1:{}:{}:{}:1\n", model.place(track.thread),
                                                                 slice.time.begin, slice.time.end));
            }
            add_event(track.thread, slice.time.begin, type, labels.value_of(type, slice.name));
            if (&slice == &track.slices.back() || (&slice)[1].time.begin > slice.time.end) {
                add_event(track.thread, slice.time.end, type, 0);
            }
        }
    }
    for (std::uint32_t type = first_of_counters; const CounterTrack& counter : all.counters) {
        labels.name_type(type, counter.name);
        for (const auto& [time, value] : counter.points) {
            add_event(0, time, type, static_cast<std::uint64_t>(std::clamp(std::round(value), 0.0, 0x1p62)));
        }
        ++type;
    }
    // At one time, states come before events.
    std::ranges::stable_sort(lines, {}, [](const auto& line) { return std::pair(line.first, line.second.front()); });
    return lines;
}

} // namespace

void write_paraver(const ParaverFiles& files, const Profile& profile, const Selection& selection, const Job& job) {
    const Tables& tables = profile.tables();
    constexpr double for_the_tracks = 0.3;
    const Tracks all = make_tracks(profile, selection, job.part(0, for_the_tracks));
    const ParaverModel model(tables, all);
    ParaverLabels labels;
    labels.name_type(load_address, "Sampled address (load)");
    labels.name_type(store_address, "Sampled address (store)");
    labels.name_type(sampled_function, "Sampled function");
    labels.name_type(sampled_object, "Sampled object");
    const TimedLines lines = lines_of_tracks(all, model, labels);
    auto next = lines.begin();
    const auto write_lines_until = [&](std::uint64_t time) {
        for (; next != lines.end() && next->first <= time; ++next) {
            files.trace << next->second;
        }
    };
    files.trace << model.header(profile.duration());

    std::vector<std::size_t> functions(tables.sites.size());
    std::uint64_t time = 0;
    // The accesses of bursts and traces are in order only within their threads, and Paraver wants all in order.
    const StreamChoice fittest = fittest_streams(profile, selection, Purpose::waits);
    const StreamChoice sampled = fittest.traits.has_distances ? StreamChoice{} : fittest;
    const Needs needs{{Field::time, Field::thread}, true, Order::time};
    for_each_batch(profile, selection, sampled, needs, job.part(for_the_tracks, 1), [&](const Batch& batch) {
        for (std::size_t row = 0; row < batch.size; ++row) {
            time = std::max(time, profile.elapsed(batch[Field::time][row]));
            write_lines_until(time);
            const std::uint64_t site = batch[Field::site][row];
            functions[site] = functions[site] != 0
                                  ? functions[site]
                                  : labels.value_of(sampled_function, plain_name(place_of(tables, site).label()));
            std::string line = fmt::format("2:{}:{}:{}:{}", model.place(batch[Field::thread][row]), time,
                                           std::uint32_t{sampled_function}, functions[site]);
            // Paraver's values are signed.
            if (const std::uint64_t address = batch[Field::address][row]; address != 0 && address >> 63 == 0) {
                line += fmt::format(
                    ":{}:{}",
                    std::uint32_t{tables.sites[site].kind == AccessKind::store ? store_address : load_address},
                    address);
            }
            if (const std::uint64_t object = batch.objects[row]; object != 0) {
                line += fmt::format(":{}:{}", std::uint32_t{sampled_object},
                                    labels.value_of(sampled_object, profile.objects()[object].name));
            }
            files.trace << line << '\n';
        }
    });
    write_lines_until(UINT64_MAX);
    labels.write(files.labels);
    model.write_rows(files.rows);
}

} // namespace memsample
