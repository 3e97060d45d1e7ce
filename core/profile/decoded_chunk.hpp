#pragma once

#include "codec/trace_decoder.hpp"
#include "model/sample.hpp"
#include "store/session.hpp"

namespace memsample {

/// One chunk of samples or of a trace, in memory. Its ids and times are the session's, and every id is within its
/// table. It can be used again for another chunk, which spares the allocation of its buffers.
struct DecodedChunk {
    /// A trace's columns would take 100 bytes a row, so it stays in this short form until a batch is cut from it.
    struct Trace {
        TraceHead head;
        std::vector<std::uint16_t> sizes;   ///< by the sites' numbers
        std::vector<std::uint32_t> numbers; ///< of each row's site, among the head's
        Column addresses;

        // ThreadHistories adds these. Each is empty until then.
        std::vector<std::uint32_t> distances;
        std::vector<std::uint32_t> fates; ///< They come with the distances, and are 0 unless they were asked for.
        std::vector<Id> made_up_regions;
    };

    StoredChunk stored;
    std::size_t rows = 0; ///< Buffers may be longer than this.
    SampleColumns samples;
    FieldSet constant_fields; ///< Their columns have one value, for all rows.
    Trace trace;

    bool is_trace() const { return stored.kind == ChunkKind::accesses; }

    std::uint64_t sample_field(Field field, std::size_t row) const {
        return samples[field][constant_fields.has(field) ? 0 : row];
    }

    /// Decodes at least these fields of samples, or about `most_rows` of a trace. A damaged chunk gets no rows, and the
    /// session's warnings then say so.
    void decode(const Session& session, const StoredChunk& chunk, FieldSet fields, std::size_t most_rows = SIZE_MAX);
};

/// For each of the session's sample chunks, whose trace it holds. That is no one's for other and for damaged chunks.
/// No row is decoded.
std::vector<TraceOwner> find_trace_owners(const Session& session, const Job& job);

} // namespace memsample
