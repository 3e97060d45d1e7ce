#pragma once

#include "stats/footprint.hpp"
#include <span>

namespace memsample {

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
    void add_fault(std::uint64_t address) {
        ++samples_;
        all_.add_page(address);
    }

    /// For bursts and traces, which have enough addresses without regard to their instructions.
    void add_line(std::uint64_t address, std::uint64_t times) {
        samples_ += times;
        all_.add(address, times);
    }

    void merge(const UsedBytes& other);

    /// `object_bytes` is 0 if it is not known.
    std::optional<Footprint::Resolved> resolve(std::uint64_t object_bytes) const;
    std::optional<std::uint64_t> estimate(std::uint64_t object_bytes) const;
    std::uint64_t span() const { return all_.span(); }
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

    Footprint all_;
    std::uint64_t samples_ = 0;
    FlatMap<std::uint64_t, OfSite> by_site_;
};

} // namespace memsample
