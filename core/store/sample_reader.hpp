#pragma once

#include "store/session.hpp"
#include "trace/synthesis.hpp"
#include "trace/trace_decoder.hpp"

namespace memsample {

/// The most that one analysis of a session's trace may take.
std::uint64_t analysis_memory(const Session& session);

/// Gives the rows of chunks in batches, the same way however they are stored.
class SampleReader {
public:
    /// A trace's distances, and the addresses that an approximate one makes up from `seed`, depend on what went
    /// before. They are right only if all the earlier chunks of the thread were read to their ends.
    SampleReader(const Session& session, FieldSet fields, std::uint64_t seed = default_seed);

    void open(const ChunkEntry& chunk);
    /// Fills at least the fields, with every id within its table, and returns the number of rows.
    /// 0 at the chunk's end, or where it is damaged, which the session's warnings then say.
    std::size_t next(SampleColumns& columns);

    /// Of the open chunk; null unless it is a trace's.
    const TraceDecoder* trace() const { return trace_ ? &*trace_ : nullptr; }
    /// For each row of the last batch, whether its address is made up. Empty if none is.
    const std::vector<char>& synthetic() const { return synthetic_; }

private:
    struct ThreadHistory {
        Id window = 0;
        std::optional<DistanceCounter> distances;
        std::optional<Synthesiser> synthesiser;
    };

    void start_trace(ByteSpan payload);
    std::size_t next_of_trace(SampleColumns& columns);
    void find_distances(SampleColumns& columns, std::size_t rows);
    void weigh(Column& weights) const;

    const Session& session_;
    FieldSet fields_;
    std::uint64_t seed_;
    MemoryBudget budget_;
    ChunkEntry chunk_;
    bool is_done_ = true;
    std::optional<TraceDecoder> trace_;
    std::map<Id, ThreadHistory> histories_;
    ThreadHistory* history_ = nullptr;
    std::map<Id, DistanceBag> first_touches_; ///< by site
    std::vector<std::uint16_t> sizes_;        ///< by the sites' numbers in the chunk
    std::vector<char> synthetic_;
};

} // namespace memsample
