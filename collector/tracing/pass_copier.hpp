#pragma once

#include "tracing/open_chunk.hpp"
#include "tracing/region_placer.hpp"

namespace memsample {

/// Copies records into a chunk as passes, a batch at a time. It never works out their single accesses. When a batch
/// ends, it has the pages that the batch touched placed.
class PassCopier {
public:
    /// A piece must have so many readable bytes behind it.
    static constexpr std::size_t overread_bytes = 32;

    explicit PassCopier(RegionPlacer& placer) : placer_(placer) {}

    /// The chunk must not be full, and the placer must have turned to it, with this view.
    void start_batch(OpenChunk& chunk, std::uint32_t view);
    bool is_full() const { return rows_ >= row_limit_; }
    std::size_t rows() const { return rows_; }
    void end_batch();

    // Each of these needs a batch that isn't full.
    /// Goes on until the batch is full, or until a record is new to this view or not simple. It returns the bytes done.
    std::size_t copy_known(ByteSpan records);
    /// Lets `copy_known` take the records that end with this simple entry, and copies one.
    void copy_new(const RecipeBook& book, const Entry& last, const std::uint8_t* record,
                  const OpenChunk::NumberOf& number_of);
    /// Adds some of a run's first accesses, and takes them from it.
    void copy_from_run(TouchRun& run, const OpenChunk::NumberOf& number_of);

private:
    /// So many rows' values stay in the first-level cache until their pages have been looked at.
    static constexpr std::size_t batch_rows = 1024;
    static constexpr std::size_t most_rows = batch_rows + max_block_accesses;
    static_assert(most_rows <= ChunkEncoder::room && 2 * most_rows < 1U << (32 - OpenChunk::reach_bits));

    /// Where the next pass goes.
    struct Cursor {
        std::uint16_t* exits;
        std::uint64_t* values;
        std::uint32_t* reaches;
        std::uint32_t values_so_far;

        void add(const KnownExit& exit, const void* its_values);
    };

    void add_slowly(const KnownExit& exit, const void* values);

    RegionPlacer& placer_;
    OpenChunk* chunk_ = nullptr;
    std::uint32_t view_ = 0;
    std::vector<KnownExit> known_; ///< by recipe; each holds only for the view that it names
    Cursor cursor_{};
    std::size_t rows_ = 0;
    std::size_t row_limit_ = 0;
    /// Each has a reach's number in its low bits, and above them the place of its pass's first value.
    std::array<std::uint32_t, most_rows + count_up_slack> reaches_{};
};

} // namespace memsample
