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

    void add(std::uint64_t lines, std::uint64_t times = 1) {
        if (lines >= Distance::infinite) {
            first_touches_ += times;
            return;
        }
        const std::size_t bin = bin_of(lines);
        if (bin >= counts_.size()) {
            counts_.resize(bin + 1);
        }
        counts_[bin] += times;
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

} // namespace memsample
