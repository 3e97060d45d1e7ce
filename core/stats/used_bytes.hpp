#pragma once

#include "model/stream_traits.hpp"
#include "stats/footprint.hpp"
#include <span>

namespace memsample {

/// How much of an object is in use. Samples can't show that a part is unused, so only a whole trace gives an upper
/// bound below its size.
struct UsedSize {
    std::optional<std::uint64_t> bytes; ///< estimated; none where the samples fall too unevenly for that
    std::uint64_t low = 0;
    std::uint64_t high = 0; ///< 0 if there is no bound
    std::uint64_t seen_bytes = 0;
    std::uint64_t granule = 0;            ///< of the estimate, in which each counts whole
    std::uint64_t typical_bytes = 0;      ///< over which most of the samples are spread; 0 if unknown
    std::uint64_t typical_line_bytes = 0; ///< the same, counting only their lines; 0 if unknown
};

/// From two sets of samples of one object.
UsedSize larger_of(const UsedSize& one, const UsedSize& other);

/// An object's footprint, with regard to the instructions that its samples are from.
///
/// A small, hot index repeats so often that it hides a large array beside it, so each busy instruction is also sized
/// alone. Samples that show only the object do no harm where an instruction loses an address now and then. One that
/// loses most of them may use any part, and then there is no estimate.
class UsedBytes {
public:
    void add(std::uint64_t site, std::span<const std::uint64_t> addresses);
    void add(std::uint64_t site, std::uint64_t address) { add(site, std::span(&address, 1)); }
    void add_object_only(std::uint64_t site);
    void add_fault(std::uint64_t address, std::uint64_t page_bytes) {
        ++samples_;
        shrinkage_ = page_bytes / smallest_page_bytes;
        all_.add_page(address / shrinkage_);
    }

    /// For bursts and traces, which have enough addresses without regard to their instructions.
    void add_line(std::uint64_t address, std::uint64_t times) {
        samples_ += times;
        all_.add(address, times);
    }

    void merge(const UsedBytes& other);

    /// `object_bytes` is 0 if it is not known.
    UsedSize size(std::uint64_t object_bytes, const StreamTraits& traits) const;
    std::uint64_t span() const { return all_.span() * shrinkage_; }
    /// The samples without an address, of the instructions that have mostly such.
    std::uint64_t blind_samples() const;

    /// Whether so many blind samples leave an estimate in doubt.
    static bool are_too_many(std::uint64_t blind, std::uint64_t samples) { return 20 * blind > samples; }

private:
    struct OfSite {
        std::uint64_t with_address = 0;
        std::uint64_t without = 0;
        std::vector<std::uint64_t> addresses; ///< its first ones
    };

    std::optional<Footprint::Resolved> resolve(std::uint64_t object_bytes) const;
    /// In the footprint's own units.
    UsedSize shrunk_size(std::uint64_t object_bytes, const StreamTraits& traits) const;

    Footprint all_;
    /// A footprint knows only the smallest pages, so the addresses of faults on larger ones are divided by this.
    std::uint64_t shrinkage_ = 1;
    std::uint64_t samples_ = 0;
    FlatMap<std::uint64_t, OfSite> by_site_;
};

} // namespace memsample
