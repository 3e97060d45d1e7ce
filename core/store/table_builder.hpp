#pragma once

#include "model/tables.hpp"
#include "store/chunk_reader.hpp"

namespace memsample {

/// Puts rows in their tables. A row with the id of an earlier one replaces it.
class TableBuilder {
public:
    /// Past `most_bytes` it throws FormatError, so a small file can't claim much memory.
    explicit TableBuilder(std::uint64_t most_bytes = UINT64_MAX) : bytes_left_(most_bytes) {}

    /// Adds a chunk's rows, if they are of a table. Throws FormatError if it is damaged.
    void load(const ChunkReader& reader, const ChunkEntry& chunk);

    void add(Run row) { tables_.run = std::move(row); }
    void add(const Ending& row) { tables_.ending = row; }
    void add(const Cache& row) { tables_.caches.push_back(row); }
    void add(const Tlb& row) { tables_.tlbs.push_back(row); }
    void add(const Calibration& row) { tables_.calibration = row; }
    void add(Note row) { tables_.notes.push_back(std::move(row)); }
    void add(const Gap& row) { tables_.gaps.push_back(row); }
    void add(const Counters& row) { tables_.counters.push_back(row); }
    void add(Trial row) { tables_.trials.push_back(std::move(row)); }
    void add(Experiment row) { put(tables_.experiments, row); }
    void add(const TimedPair& row) { tables_.timed_pairs.push_back(row); }
    void add(const TouchedPages& row) { tables_.touched_pages.push_back(row); }
    void add(const Variable& row) { tables_.variables.push_back(row); }
    void add(Stream row) { put(tables_.streams, row); }
    void add(Process row) { put(tables_.processes, row); }
    void add(Thread row) { put(tables_.threads, row); }
    void add(Module row) { put(tables_.modules, row); }
    void add(Region row) { put(tables_.regions, row); }
    void add(Site row) { put(tables_.sites, row); }
    void add(Call row) { put(tables_.calls, row); }
    void add(Burst row) { put(tables_.bursts, row); }
    void add(Pattern row) { put(tables_.patterns, row); }
    void add(Untraced row) { tables_.untraced.push_back(std::move(row)); }
    void add(HeapSetup row) { tables_.heap = std::move(row); }
    void add(const Neighbour& row) { tables_.neighbours.push_back(row); }
    void add(const BlockOwner& row) { tables_.block_owners.push_back(row); }
    void add(const BlockDescription& row) { tables_.block_descriptions.push_back(row); }
    void add(PhaseMark row) { tables_.phase_marks.push_back(std::move(row)); }
    void add(SessionPart row) { tables_.parts.push_back(std::move(row)); }
    void add(Residency row) {
        tables_.resident_history.push_back(row);
        put(tables_.residencies, row);
    }
    void add(Type row) { put(tables_.types, row); }
    void add(SiteType row) { put(tables_.site_types, row); }
    void add(Usage row) { put(tables_.usages, row); }
    void add(LoopShape row) { put(tables_.loop_shapes, row); }
    void add(DetailWindow row) { put(tables_.windows, row); }
    void add(const AgreedWindow& row) { tables_.agreed_windows.push_back(row); }
    void add(Member row) {
        row.type = row.type < row.owner ? row.type : 0;
        slot(tables_.members, row.owner).push_back(row);
    }
    void add(Text row) { slot(tables_.texts, row.id) = std::move(row.text); }
    void add(Frame row) {
        std::vector<Frame>& chain = slot(tables_.frames, row.site);
        if (row.depth == 0) {
            chain.clear();
        }
        chain.push_back(row);
    }

    /// Sorts what the tables promise to have in order, and ends the builder's use.
    Tables finish();

private:
    void charge(std::uint64_t bytes);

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

    Tables tables_;
    std::uint64_t bytes_left_;
};

} // namespace memsample
