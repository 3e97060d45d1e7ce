#pragma once

#include "scan/chunk_choice.hpp"
#include "scan/object_finder.hpp"
#include "scan/reading.hpp"
#include "scan/repeat_folder.hpp"
#include "scan/row_filter.hpp"
#include "scan/time_merger.hpp"

namespace memsample {

/// A reading, with what one run of a scan works out for it.
struct ScanReader {
    Reading& reading;
    RowFilter filter;
    ChunkChoice chunks;
    bool needs_distances = false;     ///< of a trace
    std::optional<TimeMerger> merger; ///< only where the stored order is not the one that it needs

    bool wants(std::size_t chunk) const { return chunks.stands_for[chunk] != 0; }
    FieldSet fields() const {
        FieldSet all = filter.fields();
        return merger ? all |= {Field::time} : all;
    }
};

/// Cuts decoded chunks into batches, and gives those to readers. They share the columns and the objects. Only one
/// thread may use it at a time.
class RowFeeder {
public:
    using Readers = std::vector<const ScanReader*>;

    explicit RowFeeder(const Profile& profile)
        : tables_(profile.tables()), objects_(profile.objects()), folder_(profile.objects()) {}

    /// `index` is the chunk's, among the session's.
    void feed(const DecodedChunk& chunk, std::size_t index, const Readers& readers, std::size_t lane);
    /// For the rows that a reader's merger releases.
    void feed_merged(const Rows& rows, Range interval, const ScanReader& reader);

private:
    void feed_plain(RowCutter& cutter, std::size_t end_row, const Readers& readers);
    void feed_folded(std::size_t row, std::size_t end_row, const Readers& readers);
    void give(const Rows& rows, ColumnView objects, const Readers& readers);

    const Tables& tables_;
    ObjectFinder objects_;
    RepeatFolder folder_;
    RowFilter::Buffers buffers_;
    std::size_t chunk_index_ = 0;
    std::size_t lane_ = 0;
};

} // namespace memsample
