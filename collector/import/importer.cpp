#include "import/importer.hpp"

#include "import/event_meaning.hpp"
#include "import/recorded_surroundings.hpp"
#include "perf/data_source.hpp"
#include "perf/record_sorter.hpp"

namespace memsample {
namespace {

class Importer {
public:
    Importer(PerfReader& reader, File output, const SearchPaths& paths, std::uint64_t recorded_by)
        : reader_(reader), writer_(ChunkWriter(std::move(output), no_size_limit)),
          surroundings_(reader.metadata(), paths, recorded_by), converter_(writer_, surroundings_, paths, 0) {}

    ImportOutcome run(const Job& job) {
        constexpr std::size_t max_held_bytes = 192 * mib;
        std::uint64_t previous_round_end = 0;
        for (ByteSpan record; !(record = reader_.next()).empty();) {
            if (PerfReader::ends_round(record)) {
                // perf has then emptied every ring once more, so nothing older than its last round is still to come.
                convert(std::exchange(previous_round_end, last_time_));
            } else {
                hold(record);
            }
            if (sorter_.held_bytes() > max_held_bytes) {
                convert(sorter_.median_time());
            }
        }
        convert(UINT64_MAX);
        converter_.finish(counted_lost_, last_time_, [&](double) { return !job.stop.stop_requested(); });
        return finish();
    }

private:
    void hold(ByteSpan record) {
        try {
            const std::uint64_t time = reader_.decoder().time_of(record);
            // What perf makes up has no time, and keeps its place in the file.
            if (time != 0 && time != UINT64_MAX) {
                previous_time_ = time;
                first_time_ = std::min(first_time_, time);
                last_time_ = std::max(last_time_, time);
            }
            sorter_.add(previous_time_, record);
        } catch (const FormatError&) {
            ++bad_records_;
        }
    }

    void convert(std::uint64_t horizon) {
        sorter_.release(horizon, [this](std::uint64_t time, ByteSpan bytes) {
            try {
                convert(time, bytes);
            } catch (const FormatError&) {
                ++bad_records_;
            }
        });
    }

    void convert(std::uint64_t time, ByteSpan bytes) {
        constexpr std::uint16_t dropped_by_filter = 1U << 15;
        PerfRecord record = reader_.decoder().decode(bytes);
        const bool has_time = record.time == time;
        record.time = time;
        const auto* const sample = std::get_if<SampleRecord>(&record.body);
        if (const auto* lost = std::get_if<LostRecord>(&record.body); lost != nullptr && !lost->in_ring) {
            // At its end, perf writes the kernel's count of all losses, which includes those already reported.
            const bool is_total =
                !has_time && (reader_.decoder().events()[record.event].read_format & read_format_lost) != 0;
            if (is_total || (header_of(bytes).misc & dropped_by_filter) != 0) {
                counted_lost_ += (header_of(bytes).misc & dropped_by_filter) == 0 ? lost->count : 0;
                return;
            }
        }
        const bool needs_stream = sample != nullptr || std::holds_alternative<LostRecord>(record.body) ||
                                  std::holds_alternative<ThrottleRecord>(record.body);
        converter_.add(record, needs_stream ? role_of(record.event, sample) : EventRole{});
    }

    const EventRole& role_of(std::size_t event, const SampleRecord* sample) {
        const EventRole& role = meaning(event, false).role;
        // IBS also samples operations that touch no memory. They are kept, but apart from the accesses.
        const bool is_other =
            role.only_accesses && sample != nullptr && access_kind_of(sample->data_source) == AccessKind::unknown;
        return is_other ? meaning(event, true).role : role;
    }

    EventMeaning& meaning(std::size_t event, bool other_operations) {
        const auto [entry, added] = meanings_.try_emplace({event, other_operations});
        EventMeaning& found = entry->second;
        if (added) {
            found = meaning_of(reader_.decoder().events()[event], event, reader_.metadata());
            if (other_operations) {
                found = {{.event = found.stream.event + " (other operations)",
                          .period = found.stream.period,
                          .frequency = found.stream.frequency}};
            }
            found.stream.id = found.role.stream = static_cast<Id>(meanings_.size());
            writer_.add(found.stream);
        }
        return found;
    }

    std::vector<std::string> omissions() const {
        std::vector<std::string> notes = reader_.notes();
        if (bad_records_ > 0) {
            notes.push_back(fmt::format("{} records were too short for their fields, and were left out.",
                                        format_count(bad_records_)));
        }
        return notes;
    }

    std::vector<std::string> notes() const {
        constexpr std::size_t most_named = 5;
        std::vector<std::string> notes = omissions();
        if (std::vector<std::string> names = surroundings_.unverifiable_binaries(); !names.empty()) {
            const std::size_t more = names.size() - std::min(names.size(), most_named);
            names.resize(names.size() - more);
            notes.push_back(fmt::format(
                "The perf.data has no build id for {}{}, so no file here can be shown to be the one that ran. "
                "Vouch for the files with --symfs, or record with `perf record --buildid-mmap`.",
                join(names, ", "), more > 0 ? fmt::format(" and {} more", more) : ""));
        }
        return notes;
    }

    ImportOutcome finish() {
        const std::vector<perf_event_attr>& events = reader_.decoder().events();
        for (std::size_t event = 0; event < events.size(); ++event) {
            if (events[event].type != PERF_TYPE_SOFTWARE || events[event].config != PERF_COUNT_SW_DUMMY ||
                events.size() == 1) {
                meaning(event, false);
            }
        }
        const PerfMetadata& metadata = reader_.metadata();
        Run run = metadata.run;
        run.start_time = std::min(first_time_, last_time_);
        // The same for each import of one recording.
        run.run_id = fmt::format("{:016x}", scramble(std::hash<std::string>()(run.host) ^ run.start_time));
        run.wall_time =
            metadata.wall_clock_offset ? run.start_time + static_cast<std::uint64_t>(*metadata.wall_clock_offset) : 0;
        run.writer = "memsample " MEMSAMPLE_VERSION;
        run.imported = true;
        writer_.add(run);
        for (const Cache& cache : metadata.caches) {
            writer_.add(cache);
        }
        ImportOutcome outcome{.notes = notes(), .omissions = omissions()};
        for (const std::string& note : outcome.notes) {
            writer_.add(Note{note});
        }
        if (reader_.is_whole() && bad_records_ == 0) {
            writer_.add(Ending{.time = last_time_});
        }
        writer_.close();
        outcome.totals = writer_.totals();
        if (outcome.totals.write_error != 0) {
            throw Error("cannot write the session: {}", errno_text(outcome.totals.write_error));
        }
        return outcome;
    }

    PerfReader& reader_;
    SessionWriter writer_;
    RecordedSurroundings surroundings_;
    Converter converter_;
    RecordSorter sorter_;
    std::map<std::pair<std::size_t, bool>, EventMeaning> meanings_;
    std::uint64_t first_time_ = UINT64_MAX;
    std::uint64_t last_time_ = 0;
    std::uint64_t previous_time_ = 0;
    std::uint64_t counted_lost_ = 0;
    std::uint64_t bad_records_ = 0;
};

} // namespace

ImportOutcome import_perf_data(PerfReader& reader, File output, const SearchPaths& paths, std::uint64_t recorded_by,
                               const Job& job) {
    return Importer(reader, std::move(output), paths, recorded_by).run(job);
}

} // namespace memsample
