#include "profile/stream_census.hpp"

#include "model/outcome.hpp"
#include "model/stream_traits.hpp"
#include "profile/spread_reader.hpp"

#include <algorithm>

namespace memsample {

StreamCensus::StreamCensus(const Session& session, const Job& job) {
    constexpr std::uint64_t rows_for_a_look = 500'000;
    const IdTable<Stream>& streams = session.tables().streams;
    if (first_stream_that(streams, &StreamTraits::may_have_levels) == nullptr) {
        return;
    }
    const bool has_hardware = first_stream_that(streams, &StreamTraits::is_precise) != nullptr;
    // The look may have passed over the one phase in which loads wait.
    if (!count(session, rows_for_a_look, job) && has_hardware &&
        std::ranges::max(counts_, {}, &Counts::timed_loads).timed_loads == 0) {
        count(session, all_rows, job);
    }
}

bool StreamCensus::count(const Session& session, std::uint64_t most_rows, const Job& job) {
    const Tables& tables = session.tables();
    std::uint32_t sampled = 0;
    for (const Stream& stream : tables.streams) {
        sampled |= stream.id != 0 && !traits_of(stream).has_distances ? stream_bit(stream.id) : 0;
    }
    std::vector<StoredChunk> chunks;
    std::ranges::copy_if(session.sample_chunks(), std::back_inserter(chunks), [&](const ChunkEntry& chunk) {
        return chunk.kind == ChunkKind::samples && (chunk.streams & sampled) != 0;
    });
    counts_.assign(tables.streams.size(), {});
    rows_ = 0;
    const FieldSet fields{Field::stream, Field::site, Field::latency, Field::outcome};
    return read_spread(session, chunks, fields, most_rows, job, [&](const Rows& rows) {
        rows_ += rows.size;
        for (std::size_t row = 0; row < rows.size; ++row) {
            const std::uint64_t stream = rows[Field::stream][row];
            // Other events have weights too, such as the length of a transaction. Only an access has a level.
            const Outcome outcome = Outcome::unpack(rows[Field::outcome][row]);
            const bool is_access = traits_of(tables.streams[stream]).is_precise || outcome.level != Level::unknown;
            const bool is_timed = is_access && rows[Field::latency][row] != 0;
            const bool is_store = tables.sites[rows[Field::site][row]].kind == AccessKind::store;
            Counts& counts = counts_[stream];
            ++(is_store ? counts.stores : counts.loads);
            (is_store ? counts.timed_stores : counts.timed_loads) += is_timed ? 1 : 0;
            counts.loads_from_l1 += !is_store && outcome.level == Level::l1 && !outcome.missed ? 1 : 0;
        }
    });
}

StreamCensus::Counts StreamCensus::of(std::span<const Id> streams) const {
    Counts all;
    for (const Id stream : streams) {
        for (const auto kind :
             {&Counts::loads, &Counts::stores, &Counts::loads_from_l1, &Counts::timed_loads, &Counts::timed_stores}) {
            all.*kind += stream < counts_.size() ? counts_[stream].*kind : 0;
        }
    }
    return all;
}

double StreamCensus::share_of(std::span<const Id> streams) const {
    const Counts counts = of(streams);
    return rows_ > 0 ? ratio(counts.loads + counts.stores, rows_) : 1;
}

} // namespace memsample
