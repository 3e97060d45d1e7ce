#include "profile/spread_reader.hpp"

#include "profile/thread_histories.hpp"

namespace memsample {

bool read_spread(const Session& session, std::span<const StoredChunk> chunks, FieldSet fields, std::uint64_t most_rows,
                 const Job& job, const std::function<void(const Rows&)>& take) {
    std::uint64_t rows = 0;
    std::uint64_t rows_in_starts = 0;
    for (const StoredChunk& chunk : chunks) {
        rows += chunk.rows;
        rows_in_starts += std::min<std::uint64_t>(chunk.rows, max_chunk_rows);
    }
    // The start of each of many long chunks shows more of a run than a few whole ones.
    const bool reads_all = rows <= most_rows;
    const std::size_t count =
        reads_all ? chunks.size()
                  : std::clamp<std::size_t>(chunks.size() * most_rows / rows_in_starts, 1, chunks.size());
    const std::size_t rows_a_chunk = reads_all ? all_rows : std::max<std::uint64_t>(most_rows / count, max_chunk_rows);

    ThreadHistories histories(session, {.made_up_addresses = fields.has(Field::address) || fields.has(Field::region)});
    DecodedChunk chunk;
    for (std::size_t index = 0; index < count; ++index) {
        job.step(index, count);
        chunk.decode(session, chunks[(2 * index + 1) * chunks.size() / (2 * count)], fields, rows_a_chunk);
        histories.add(chunk, false);
        for (RowCutter cutter(session.tables(), chunk, fields); !cutter.is_done();) {
            take(cutter.next());
        }
    }
    return reads_all;
}

} // namespace memsample
