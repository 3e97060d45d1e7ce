#pragma once

#include "model/distance.hpp"
#include "support/bytes.hpp"

namespace memsample {

/// Counts of reuse distances, four bins to an octave. The sizes of a curve fall on the bins' edges.
class DistanceHistogram {
public:
    static constexpr std::size_t bin_of(std::uint64_t lines) { return log_bin(lines) / 4; }
    static constexpr std::uint64_t first_in(std::size_t bin) { return first_in_log_bin(4 * bin); }
    /// That of first touches.
    static constexpr std::size_t last_bin = (log_bin_count - 1) / 4;

    void add(std::uint64_t lines) {
        if (lines >= Distance::infinite) {
            ++first_touches_;
            return;
        }
        const std::size_t bin = bin_of(lines);
        if (bin >= counts_.size()) {
            counts_.resize(bin + 1);
        }
        ++counts_[bin];
    }
    DistanceHistogram& operator+=(const DistanceHistogram& other);

    /// By bin, without the first touches.
    const std::vector<std::uint64_t>& counts() const { return counts_; }
    std::uint64_t first_touches() const { return first_touches_; }
    /// How many would miss a cache of so many lines.
    std::uint64_t at_least(std::uint64_t lines) const;
    std::uint64_t total() const { return at_least(0); }

    void write(Bytes& out) const;
    /// Takes its total from `room`, and throws FormatError if there isn't enough.
    static DistanceHistogram read(ByteReader& reader, std::uint64_t& room);

private:
    std::vector<std::uint64_t> counts_;
    std::uint64_t first_touches_ = 0;
};

/// Gives out each distance of a histogram once, in a seeded order, and then first touches.
class DistanceBag {
public:
    DistanceBag(const DistanceHistogram& histogram, std::uint64_t seed);

    std::uint64_t draw();
    std::size_t size() const { return bins_.size(); }

private:
    std::vector<std::uint8_t> bins_;
    std::uint64_t state_;
};

} // namespace memsample
