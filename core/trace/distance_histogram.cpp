#include "trace/distance_histogram.hpp"

#include "support/hash.hpp"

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

DistanceBag::DistanceBag(const DistanceHistogram& histogram, std::uint64_t seed)
    : bins_(histogram.first_touches(), DistanceHistogram::last_bin), state_(scramble(seed)) {
    for (std::size_t bin = 0; bin < histogram.counts().size(); ++bin) {
        bins_.insert(bins_.end(), histogram.counts()[bin], static_cast<std::uint8_t>(bin));
    }
}

std::uint64_t DistanceBag::draw() {
    if (bins_.empty()) {
        return Distance::infinite;
    }
    std::swap(bins_[scramble(++state_) % bins_.size()], bins_.back());
    const std::size_t bin = bins_.back();
    bins_.pop_back();
    const std::uint64_t first = DistanceHistogram::first_in(bin);
    return bin == DistanceHistogram::last_bin
               ? Distance::infinite
               : first + scramble(++state_) % (DistanceHistogram::first_in(bin + 1) - first);
}

} // namespace memsample
