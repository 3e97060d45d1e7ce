#pragma once

#include "codec/block_encoder.hpp"
#include "codec/count_up.hpp"
#include "tracing/record_runs.hpp"

#include <functional>

namespace memsample {

/// Accesses of one pass that lie close together, whatever its values are. One look at a page serves for them all.
struct AccessReach {
    /// The rest goes into its padding, so that four reaches fit in a cache line.
    [[no_unique_address]] AddressFormula lowest;
    std::uint32_t span : 8;
    std::uint32_t offsets : 24; ///< where OpenChunk keeps their number, and then how far each is above the lowest
};

/// How a pass is added to a chunk.
struct KnownExit {
    FourNumbers first_reaches = 0;
    std::uint16_t number = 0;
    std::uint8_t rows = 0;
    std::uint8_t values = 0;
    std::uint8_t reaches = 0;
    bool has_constants = false; ///< Some of its addresses need no value, and so have no reach.
};

/// A chunk of a trace that is being filled. It gets its blocks and exits as records first need them, from one recipe
/// book and with one thread pointer.
class OpenChunk {
public:
    /// A run's pass has at most so many of its accesses, and as many of its partner's.
    static constexpr std::uint64_t longest_run = 64;
    using RunKey = std::array<std::uint64_t, 2>;
    /// Gives the number in this chunk of the site that has this operand and size.
    using NumberOf = std::function<std::uint32_t(std::uint32_t operand, std::uint32_t size)>;

    OpenChunk(Id stream, Id thread, std::uint64_t thread_pointer)
        : encoder_(std::make_unique<BlockEncoder>(stream, thread)), thread_pointer_(thread_pointer) {}

    BlockEncoder& encoder() const { return *encoder_; }
    /// Ends its use.
    std::unique_ptr<BlockEncoder> take_encoder() { return std::move(encoder_); }
    std::uint64_t thread_pointer() const { return thread_pointer_; }
    const std::vector<AccessReach>& reaches() const { return reaches_; }
    ByteSpan offsets_of(const AccessReach& reach) const {
        return {&offsets_[reach.offsets + 1U], offsets_[reach.offsets]};
    }
    bool is_full() const { return encoder_->is_full() || reaches_.size() + BlockEncoder::room > max_chunk_items; }

    /// For the records that end with this entry, which must be simple. The pass's values are the record's.
    KnownExit exit_of_record(const RecipeBook& book, const Entry& last, const NumberOf& number_of);
    /// For the first `count` of a run. The pass's values are the first address, and the partner's.
    KnownExit exit_of_run(const TouchRun& run, std::uint64_t count, const NumberOf& number_of);

    /// Two runs that have the same one are added by the same exit.
    static RunKey key_of(const TouchRun& run, std::uint64_t count) {
        const std::uint64_t shape =
            std::uint64_t{run.first.size} << 2 | (run.has_partner() ? 2 : 0) | (run.is_backwards ? 1 : 0);
        return {std::uint64_t{run.partner.operand} << 32 | run.first.operand, (shape << 8 | count) << 16};
    }

private:
    KnownExit add_exit(std::uint32_t block, std::size_t accesses);

    std::unique_ptr<BlockEncoder> encoder_;
    std::uint64_t thread_pointer_;
    std::vector<AccessReach> reaches_;
    Bytes offsets_;
    FlatMap<std::uint32_t, std::uint32_t> blocks_of_records_; ///< by their first recipes
    FlatMap<std::uint32_t, KnownExit> exits_of_records_;      ///< by their last ones
    FlatMap<RunKey, std::uint32_t> blocks_of_runs_;           ///< with a count of 0
    FlatMap<RunKey, KnownExit> exits_of_runs_;
};

} // namespace memsample
