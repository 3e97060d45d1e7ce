#include "model/distance_histogram.hpp"

#include <algorithm>
#include <numeric>

namespace memsample {

DistanceHistogram& DistanceHistogram::operator+=(const DistanceHistogram& other) {
    counts_.resize(std::max(counts_.size(), other.counts_.size()));
    std::transform(other.counts_.begin(), other.counts_.end(), counts_.begin(), counts_.begin(), std::plus());
    first_touches_ += other.first_touches_;
    return *this;
}

std::uint64_t DistanceHistogram::at_least(std::uint64_t lines) const {
    const auto first = static_cast<std::ptrdiff_t>(std::min(bin_of(lines), counts_.size()));
    return std::accumulate(counts_.begin() + first, counts_.end(), first_touches_);
}

void DistanceHistogram::write(Bytes& out) const {
    append_varint(out, first_touches_);
    append_varint(out, counts_.size());
    for (const std::uint64_t count : counts_) {
        append_varint(out, count);
    }
}

DistanceHistogram DistanceHistogram::read(ByteReader& reader, std::uint64_t& room) {
    const auto read_count = [&] {
        const std::uint64_t count = reader.varint("a count of distances");
        if (count > room) {
            throw FormatError("a trace has more distances than accesses");
        }
        room -= count;
        return count;
    };
    DistanceHistogram histogram;
    histogram.first_touches_ = read_count();
    const std::uint64_t bins = reader.varint("bin count");
    if (bins > last_bin) {
        throw FormatError("a histogram has too many bins");
    }
    histogram.counts_.resize(bins);
    std::ranges::generate(histogram.counts_, read_count);
    return histogram;
}

} // namespace memsample
