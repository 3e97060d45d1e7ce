#include "store/session.hpp"

#include "store/schema.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <map>

namespace memsample {
namespace {

/// Puts decoded rows in their tables, within a memory budget that is tied to the file's size.
class TableLoader {
public:
    TableLoader(Tables& tables, std::uint64_t file_size) : tables_(tables), budget_(32 * mib + 128 * file_size) {}

    void load(const ChunkReader& reader, const ChunkEntry& chunk) {
        const auto load_if_kind = [&]<class Record>(std::type_identity<Record>) {
            if (chunk.kind != Schema<Record>::kind) {
                return;
            }
            charge(chunk.rows * sizeof(Record));
            for (Record& record : decode_records<Record>(reader.read_payload(chunk), chunk.rows)) {
                charge(text_bytes(record));
                store(std::move(record));
            }
        };
        std::apply([&](auto... types) { (load_if_kind(types), ...); }, ForAllRecords<std::type_identity>());
    }

private:
    void charge(std::uint64_t bytes) {
        if (bytes > budget_) {
            throw FormatError("the tables are too large for a file of this size");
        }
        budget_ -= bytes;
    }

    template <class Row> Row& slot(IdTable<Row>& table, Id id) {
        if (id == 0) {
            throw FormatError("a row has no id");
        }
        charge(id > table.size() ? (id - table.size()) * sizeof(Row) : 0);
        return table.slot(id);
    }

    template <class Record> void put(IdTable<Record>& table, Record& record) {
        Record& row = slot(table, record.id);
        row = std::move(record);
    }

    void store(Run&& row) { tables_.run = std::move(row); }
    void store(Ending&& row) { tables_.ending = row; }
    void store(Cache&& row) { tables_.caches.push_back(row); }
    void store(Note&& row) { tables_.notes.push_back(std::move(row)); }
    void store(Gap&& row) { tables_.gaps.push_back(row); }
    void store(Counters&& row) { tables_.counters.push_back(row); }
    void store(Trial&& row) { tables_.trials.push_back(std::move(row)); }
    void store(Variable&& row) { tables_.variables.push_back(row); }
    void store(Stream&& row) { put(tables_.streams, row); }
    void store(Process&& row) { put(tables_.processes, row); }
    void store(Thread&& row) { put(tables_.threads, row); }
    void store(Module&& row) { put(tables_.modules, row); }
    void store(Region&& row) { put(tables_.regions, row); }
    void store(Site&& row) { put(tables_.sites, row); }
    void store(Call&& row) { put(tables_.calls, row); }
    void store(Burst&& row) { put(tables_.bursts, row); }
    void store(Pattern&& row) { put(tables_.patterns, row); }
    void store(Untraced&& row) { tables_.untraced.push_back(std::move(row)); }
    void store(HeapSetup&& row) { tables_.heap = std::move(row); }
    void store(HeapEvent&& /*row*/) {}
    void store(Neighbour&& row) { tables_.neighbours.push_back(row); }
    void store(BlockOwner&& row) { tables_.block_owners.push_back(row); }
    void store(BlockDescription&& row) { tables_.block_descriptions.push_back(row); }
    void store(PhaseMark&& row) { tables_.phase_marks.push_back(std::move(row)); }
    void store(SessionPart&& row) { tables_.parts.push_back(std::move(row)); }
    void store(Message&& /*row*/) {}
    void store(Residency&& row) {
        put(tables_.residencies, row);
        tables_.resident_history.push_back(row);
    }
    void store(Type&& row) { put(tables_.types, row); }
    void store(SiteType&& row) { put(tables_.site_types, row); }
    void store(Usage&& row) { put(tables_.usages, row); }
    void store(DetailWindow&& row) { put(tables_.windows, row); }
    void store(Member&& row) {
        row.type = row.type < row.owner ? row.type : 0;
        slot(tables_.members, row.owner).push_back(row);
    }
    void store(Text&& row) { slot(tables_.texts, row.id) = std::move(row.text); }
    void store(Frame&& row) {
        std::vector<Frame>& chain = slot(tables_.frames, row.site);
        if (row.depth == 0) {
            chain.clear();
        }
        chain.push_back(row);
    }

    Tables& tables_;
    std::uint64_t budget_;
};

void add_warnings_of(const std::vector<SessionPart>& parts, std::vector<std::string>& warnings) {
    constexpr std::size_t most_explained = 8;
    std::size_t flawed = 0;
    std::vector<std::string> others;
    for (const SessionPart& part : parts) {
        if (part.warning.empty()) {
            continue;
        }
        if (++flawed <= most_explained) {
            warnings.push_back(fmt::format("{}: {}", part.name, part.warning));
        } else {
            others.push_back(part.name);
        }
    }
    if (!others.empty()) {
        warnings.push_back(fmt::format("More files are not whole: {}.", join(others, ", ")));
    }
}

/// One instruction can have several sites, as when it is called from several lines. How it moves may be stored for only
/// one.
template <class Row, class Test>
void share_among_sites(const Tables& tables, IdTable<Row>& rows, bool across_callers, Test is_known) {
    const auto instruction_of = [&](const Site& site) {
        // In generated code, another instruction may take an address over.
        const Id version = tables.modules[site.module].path == anonymous_code_module ? site.id : 0;
        return std::tuple(site.module, site.offset, site.kind, across_callers ? 0 : site.called_from, version);
    };
    std::map<decltype(instruction_of(Site())), Row> known;
    for (const Site& site : tables.sites) {
        if (is_known(rows[site.id])) {
            known.try_emplace(instruction_of(site), rows[site.id]);
        }
    }
    for (const Site& site : tables.sites) {
        if (const auto found = known.find(instruction_of(site));
            found != known.end() && site.id != 0 && !is_known(rows[site.id])) {
            (rows.slot(site.id) = found->second).id = site.id;
        }
    }
}

bool ends_with_trailer(const ChunkReader& reader) try {
    reader.read_payload({.offset = reader.file_size() - std::min<std::uint64_t>(reader.file_size(), trailer_size),
                         .kind = ChunkKind::trailer,
                         .payload_size = trailer_size - chunk_header_size});
    return true;
} catch (const FormatError&) {
    return false;
}

} // namespace

Session::Session(File file, const std::string& name, const Job& job) : reader_(std::move(file), name, job) {
    TableLoader loader(tables_, reader_.file_size());
    for (const ChunkEntry& chunk : reader_.chunks()) {
        job.step(chunk.offset, reader_.file_size());
        if (holds_samples(chunk.kind)) {
            sample_chunks_.push_back(chunk);
            sample_count_ += chunk.rows;
            continue;
        }
        if (chunk.kind == ChunkKind::heap_events || chunk.kind == ChunkKind::messages) {
            (chunk.kind == ChunkKind::messages ? message_chunks_ : heap_chunks_).push_back(chunk);
            continue;
        }
        try {
            loader.load(reader_, chunk);
        } catch (const FormatError&) {
            note_damage(chunk);
        }
    }
    share_among_sites(tables_, tables_.patterns, true, [](const Pattern& pattern) { return pattern.id != 0; });
    share_among_sites(tables_, tables_.usages, false,
                      [](const Usage& usage) { return usage.stride != 0 || usage.follows_links; });
    std::ranges::sort(tables_.caches, {}, &Cache::level);
    std::ranges::sort(tables_.counters, {}, &Counters::time);
    std::ranges::stable_sort(tables_.phase_marks, {}, &PhaseMark::time);

    std::ranges::stable_sort(tables_.resident_history, {}, &Residency::time);
    const bool start_is_known = !tables_.run.run_id.empty();
    start_time_ = start_is_known || sample_chunks_.empty() ? tables_.run.start_time : sample_chunks_.front().first_time;
    end_time_ = tables_.ending ? tables_.ending->time : 0;
    for (const ChunkEntry& chunk : sample_chunks_) {
        start_time_ = std::min(start_time_, chunk.first_time);
        end_time_ = std::max(end_time_, chunk.last_time);
    }
    end_time_ = std::max(end_time_, start_time_);
}

std::vector<HeapEvent> Session::read_heap_events(const ChunkEntry& chunk) const {
    try {
        return decode_records<HeapEvent>(reader_.read_payload(chunk), chunk.rows);
    } catch (const FormatError&) {
        note_damage(chunk);
        return {};
    }
}

std::vector<Message> Session::read_messages(const ChunkEntry& chunk) const {
    try {
        std::vector<Message> messages = decode_records<Message>(reader_.read_payload(chunk), chunk.rows);
        for (Message& message : messages) {
            message.thread = message.thread < tables_.threads.size() ? message.thread : 0;
            message.region = message.region < tables_.regions.size() ? message.region : 0;
            message.site = message.site < tables_.sites.size() ? message.site : 0;
        }
        return messages;
    } catch (const FormatError&) {
        note_damage(chunk);
        return {};
    }
}

void Session::note_damage(const ChunkEntry& chunk) const {
    const std::lock_guard lock(damage_mutex_);
    damaged_.emplace(chunk.offset, chunk);
}

std::vector<std::string> Session::warnings() const {
    std::vector<std::string> warnings;
    if (reader_.cut() != CutReason::none) {
        warnings.push_back(fmt::format("The recording was cut short, because {}; the program ran on.",
                                       reader_.cut() == CutReason::size_limit
                                           ? "the file reached --max-size"
                                           : "the disk was full or could not be written"));
    } else if (!tables_.ending) {
        warnings.emplace_back("The file is incomplete: it is truncated, or its recorder was killed or still runs. "
                              "Every intact chunk is used.");
    } else if (reader_.skipped_bytes() == 0 && !ends_with_trailer(reader_)) {
        warnings.emplace_back("The file is incomplete: it is truncated before the end of its index.");
    }
    if (reader_.skipped_bytes() > 0) {
        warnings.push_back(fmt::format("At least {} of the file are damaged or truncated, and were skipped.",
                                       format_size(reader_.skipped_bytes())));
    }
    add_warnings_of(tables_.parts, warnings);
    const std::lock_guard lock(damage_mutex_);
    std::uint64_t samples = 0;
    bool names = false;
    for (const auto& [offset, chunk] : damaged_) {
        samples += holds_samples(chunk.kind) ? chunk.rows : 0;
        names = names || !holds_samples(chunk.kind);
    }
    if (!damaged_.empty()) {
        warnings.push_back(fmt::format("The file is damaged: {} of its chunks were skipped, with {} samples{}.",
                                       damaged_.size(), format_count(samples),
                                       names ? " and some names or allocations" : ""));
    }
    return warnings;
}

} // namespace memsample
