#pragma once

#include "model/heap_records.hpp"
#include "model/message.hpp"
#include "model/sample.hpp"
#include "model/type_records.hpp"
#include "store/chunk_reader.hpp"

#include <map>
#include <mutex>

namespace memsample {

/// Rows by id. Row 0, and any row that the file lacks, is blank.
template <class Record> class IdTable {
public:
    const Record& operator[](std::uint64_t id) const { return rows_[id < rows_.size() ? id : 0]; }
    /// One more than the highest id.
    std::size_t size() const { return rows_.size(); }
    auto begin() const { return rows_.begin() + 1; }
    auto end() const { return rows_.end(); }

    Record& slot(Id id) {
        rows_.resize(std::max(rows_.size(), std::size_t{id} + 1));
        return rows_[id];
    }

private:
    std::vector<Record> rows_ = std::vector<Record>(1);
};

/// All of a session but its samples, heap events and messages.
struct Tables {
    Run run;
    std::optional<Ending> ending;
    std::vector<Cache> caches;
    std::vector<Note> notes;
    std::vector<Gap> gaps;
    std::vector<Counters> counters; ///< in time order
    std::vector<Trial> trials;
    std::vector<Untraced> untraced;
    std::vector<Variable> variables; ///< in file order: of two at one offset, the later holds
    IdTable<Stream> streams;
    IdTable<Process> processes;
    IdTable<Thread> threads;
    IdTable<Module> modules;
    IdTable<Region> regions;
    IdTable<Site> sites;
    IdTable<Call> calls;
    IdTable<Burst> bursts;
    IdTable<Pattern> patterns; ///< by site
    IdTable<std::string> texts;
    IdTable<std::vector<Frame>> frames; ///< by site, innermost first
    HeapSetup heap;
    std::vector<Neighbour> neighbours;
    std::vector<BlockOwner> block_owners;
    std::vector<BlockDescription> block_descriptions;
    std::vector<PhaseMark> phase_marks;      ///< in time order
    IdTable<Residency> residencies;          ///< the last look at each region
    std::vector<Residency> resident_history; ///< every look, in time order
    IdTable<Type> types;
    IdTable<std::vector<Member>> members; ///< by owner
    IdTable<SiteType> site_types;
    IdTable<Usage> usages;
    IdTable<DetailWindow> windows;
    std::vector<SessionPart> parts; ///< empty unless files were joined
};

/// An open session file. Tables are in memory; a SampleReader reads the samples, from any thread.
class Session {
public:
    Session(File file, const std::string& name, const Job& job = {});

    const Tables& tables() const { return tables_; }
    const ChunkReader& file() const { return reader_; }
    const std::vector<ChunkEntry>& sample_chunks() const { return sample_chunks_; }
    /// As the chunks claim, damaged ones included.
    std::uint64_t sample_count() const { return sample_count_; }

    const std::vector<ChunkEntry>& heap_chunks() const { return heap_chunks_; }
    /// In time order within each thread; none if the chunk is damaged.
    std::vector<HeapEvent> read_heap_events(const ChunkEntry& chunk) const;
    const std::vector<ChunkEntry>& message_chunks() const { return message_chunks_; }
    /// With every id within its table; none if the chunk is damaged.
    std::vector<Message> read_messages(const ChunkEntry& chunk) const;

    std::uint64_t start_time() const { return start_time_; }
    std::uint64_t end_time() const { return end_time_; }

    /// What is known to be missing from the file; empty if it is whole. Reading samples can add to it.
    std::vector<std::string> warnings() const;
    void note_damage(const ChunkEntry& chunk) const;

private:
    ChunkReader reader_;
    Tables tables_;
    std::vector<ChunkEntry> sample_chunks_;
    std::vector<ChunkEntry> heap_chunks_;
    std::vector<ChunkEntry> message_chunks_;
    std::uint64_t sample_count_ = 0;
    std::uint64_t start_time_ = 0;
    std::uint64_t end_time_ = 0;
    mutable std::mutex damage_mutex_;
    mutable std::map<std::uint64_t, ChunkEntry> damaged_;
};

} // namespace memsample
