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
    /// Goes on until the batch is full, or until a record needs more care. It returns the bytes done.
    std::size_t copy_known(ByteSpan records);
    /// Copies a record that ends with this simple entry, and lets `copy_known` take the next ones that do.
    void copy_simple(const RecipeBook& book, const Entry& last, const std::uint8_t* record,
                     const OpenChunk::NumberOf& number_of);
    /// Adds some of a run's first accesses, and takes them from it.
    void copy_from_run(TouchRun& run, const OpenChunk::NumberOf& number_of);

private:
    /// So many rows' values stay in the first-level cache until their pages have been looked at.
    static constexpr std::size_t batch_rows = 1024;
    static constexpr std::size_t most_rows = batch_rows + max_block_accesses;
    static constexpr std::size_t most_reaches = most_rows + fours_slack;
    static constexpr unsigned known_run_bits = 8;
    static_assert(most_rows <= ChunkEncoder::room);

    /// Each of these holds only for one view, whose number is in the high half of its key.
    struct alignas(32) KnownRecord {
        std::uint64_t key = 0; ///< Its low half is the tag.
        KnownExit exit;
    };
    struct KnownRun {
        std::uint64_t view_key = 0;
        OpenChunk::RunKey key{};
        KnownExit exit;
    };

    /// Where the next pass goes.
    struct Cursor {
        std::uint16_t* exits;
        std::uint64_t* values; ///< the batch's first
        std::uint16_t* reaches;
        std::size_t value_count;

        void copy_values(const std::uint8_t* from, std::size_t count) const;
        /// Its values must be in place.
        void add_pass(const KnownExit& exit, std::size_t its_values);
    };

    void stop_if_chunk_is_full();

    RegionPlacer& placer_;
    OpenChunk* chunk_ = nullptr;
    std::uint64_t view_key_ = 0;
    std::vector<KnownRecord> known_{1}; ///< by recipe; its size is a power of two
    std::array<KnownRun, 1 << known_run_bits> known_runs_;
    Cursor cursor_{};
    std::size_t rows_ = 0;
    std::size_t row_limit_ = 0;
    /// The numbers of the batch's reaches, and in the second half the place of the first value of each one's pass.
    std::array<std::uint16_t, 2 * most_reaches> reaches_{};
};

} // namespace memsample
