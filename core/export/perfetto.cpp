// The numbers of fields are those of Perfetto's schema. tests/end_to_end/perfetto_subset.proto gives their names.
#include "export/exports.hpp"
#include "export/tracks.hpp"

#include <nlohmann/json.hpp>
#include <protozero/pbf_writer.hpp>

namespace memsample {
namespace {

/// A viewer knows a process by its pid alone, which an exec keeps, and which ranks on two hosts may share.
struct ViewerTask {
    std::int32_t pid = 0; ///< 0 for the whole run
    std::int32_t tid = 0;
    std::string process;
    std::string thread;
};

ViewerTask task_of(const Tables& tables, const Track& track) {
    if (track.thread == 0) {
        return {0, track.kind == Track::Kind::gaps ? 1 : 0, "memsample",
                track.kind == Track::Kind::gaps ? "gaps" : "phases"};
    }
    const Thread& thread = tables.threads[track.thread];
    const Process& process = tables.processes[thread.process];
    constexpr std::uint32_t above_all_pids = 1 << 23;
    const bool is_unique = process.host.empty() && process.pid != 0;
    return {static_cast<std::int32_t>(is_unique ? process.pid : above_all_pids + process.id),
            static_cast<std::int32_t>(is_unique ? thread.tid : 2 * above_all_pids + thread.id), process_label(process),
            printable(thread.name)};
}

class PacketWriter {
public:
    explicit PacketWriter(std::ostream& out) : out_(out) {}

    /// Returns its uuid.
    template <class Fill> std::uint64_t add_track(std::uint64_t parent, Fill fill) {
        write_packet([&](protozero::pbf_writer& packet) {
            protozero::pbf_writer track(packet, 60);
            track.add_uint64(1, ++last_uuid_);
            if (parent != 0) {
                track.add_uint64(5, parent);
            }
            fill(track);
        });
        return last_uuid_;
    }

    enum EventType : std::uint8_t { slice_begin = 1, slice_end = 2, counter = 4 };

    template <class Fill> void add_event(std::uint64_t track, EventType type, std::uint64_t time, Fill fill) {
        write_packet([&](protozero::pbf_writer& packet) {
            packet.add_uint64(8, time);
            protozero::pbf_writer event(packet, 11);
            event.add_enum(9, type);
            event.add_uint64(11, track);
            fill(event);
        });
    }

private:
    template <class Fill> void write_packet(Fill fill) {
        bytes_.clear();
        {
            protozero::pbf_writer trace(bytes_);
            protozero::pbf_writer packet(trace, 1);
            packet.add_uint32(10, 1);
            fill(packet);
        }
        out_ << bytes_;
    }

    std::ostream& out_;
    std::string bytes_;
    std::uint64_t last_uuid_ = 0;
};

void write_packets(std::ostream& out, const Tables& tables, const Tracks& all) {
    using protozero::pbf_writer;
    PacketWriter writer(out);
    std::map<Id, std::uint64_t> processes;
    for (const Track& track : all.tracks) {
        const ViewerTask task = task_of(tables, track);
        std::uint64_t& process = processes[tables.threads[track.thread].process];
        if (process == 0 && task.pid != 0) {
            process = writer.add_track(0, [&](pbf_writer& descriptor) {
                pbf_writer about(descriptor, 3);
                about.add_int32(1, task.pid);
                about.add_string(6, task.process);
            });
        }
        const std::uint64_t uuid = writer.add_track(process, [&](pbf_writer& descriptor) {
            if (track.kind != Track::Kind::functions || task.pid == 0) {
                return descriptor.add_string(
                    2, track.kind == Track::Kind::messages ? fmt::format("MPI calls of {}", task.tid) : task.thread);
            }
            pbf_writer about(descriptor, 4);
            about.add_int32(1, task.pid);
            about.add_int64(2, task.tid);
            about.add_string(5, task.thread);
        });
        for (const TrackSlice& slice : track.slices) {
            writer.add_event(uuid, PacketWriter::slice_begin, slice.time.begin, [&](pbf_writer& event) {
                event.add_string(23, printable(slice.name));
                if (!slice.detail.empty()) {
                    pbf_writer annotation(event, 4);
                    annotation.add_string(10, track.kind == Track::Kind::functions ? "top object" : "detail");
                    annotation.add_string(6, printable(slice.detail));
                }
            });
            writer.add_event(uuid, PacketWriter::slice_end, slice.time.end, [](pbf_writer& /*event*/) {});
        }
    }
    for (const CounterTrack& counter : all.counters) {
        const std::uint64_t uuid = writer.add_track(0, [&](pbf_writer& descriptor) {
            descriptor.add_string(2, counter.name);
            descriptor.add_string(8, "");
        });
        for (const auto& point : counter.points) {
            writer.add_event(uuid, PacketWriter::counter, point.first,
                             [&](pbf_writer& event) { event.add_double(44, point.second); });
        }
    }
}

void write_trace_events(std::ostream& out, const Tables& tables, const Tracks& all) {
    const char* separator = "\n";
    const auto write = [&](const nlohmann::json& event) {
        out << std::exchange(separator, ",\n") << event.dump(-1, ' ', true);
    };
    const auto microseconds = [](std::uint64_t time) { return ratio(time, microsecond); };
    out << R"({"traceEvents": [)";
    for (const Track& track : all.tracks) {
        ViewerTask task = task_of(tables, track);
        if (track.kind == Track::Kind::messages) {
            // The slices of one thread must nest.
            constexpr std::int32_t apart = 1 << 28;
            task = {task.pid, task.tid ^ apart, task.process, fmt::format("MPI calls of {}", task.tid)};
        }
        for (const auto& [what, name] :
             {std::pair("process_name", task.process), std::pair("thread_name", task.thread)}) {
            write({{"ph", "M"}, {"name", what}, {"pid", task.pid}, {"tid", task.tid}, {"args", {{"name", name}}}});
        }
        for (const TrackSlice& slice : track.slices) {
            write({{"ph", "X"},
                   {"name", printable(slice.name)},
                   {"pid", task.pid},
                   {"tid", task.tid},
                   {"ts", microseconds(slice.time.begin)},
                   {"dur", microseconds(slice.time.end - slice.time.begin)},
                   {"args",
                    {{track.kind == Track::Kind::functions ? "top object" : "detail", printable(slice.detail)}}}});
        }
    }
    for (const CounterTrack& counter : all.counters) {
        for (const auto& [time, value] : counter.points) {
            write({{"ph", "C"},
                   {"name", counter.name},
                   {"pid", 0},
                   {"ts", microseconds(time)},
                   {"args", {{"value", value}}}});
        }
    }
    out << "\n]}\n";
}

} // namespace

void write_perfetto(std::ostream& out, const Profile& profile, const Selection& selection, bool as_json,
                    const Job& job) {
    (as_json ? write_trace_events : write_packets)(out, profile.tables(), make_tracks(profile, selection, job));
}

} // namespace memsample
