#pragma once

#include "model/stream_traits.hpp"
#include "stats/used_bytes.hpp"
#include "support/units.hpp"

#include <utility>

namespace memsample {

/// The used bytes of several owners, such as objects. An owner is any number.
class UsedBytesMap {
public:
    explicit UsedBytesMap(StreamTraits traits) : traits_(traits) {}

    /// A sample without an address shows only its owner. Only the accesses of a trace may come more `times` than once.
    void add(std::uint64_t owner, std::uint64_t site, std::uint64_t address, std::uint64_t times) {
        if (address != 0) {
            add_place(owner, site, address, times);
        } else {
            add_object_only(owner, site, times);
        }
    }

    /// A place is an address or an offset, and so may be 0.
    void add_place(std::uint64_t owner, std::uint64_t site, std::uint64_t place, std::uint64_t times) {
        if (traits_.has_distances) {
            add_access(owner, place, times);
        } else {
            add_samples(owner, site, std::span(&place, 1));
        }
    }
    /// Several places at once, unless the stream has distances.
    void add_samples(std::uint64_t owner, std::uint64_t site, std::span<const std::uint64_t> places);
    void add_object_only(std::uint64_t owner, std::uint64_t site, std::uint64_t times) {
        for (UsedBytes& used = used_[owner]; times > 0; --times) {
            used.add_object_only(site);
        }
    }

    /// It takes the other's contents.
    void merge(UsedBytesMap& other);

    /// Counts what still waits in the buffer, and frees that.
    const FlatMap<std::uint64_t, UsedBytes>& settle();

private:
    /// A trace touches the same few lines again and again. Their repeats add up in a small buffer, and reach
    /// the footprint only when something else takes their place.
    struct Repeats {
        std::uint64_t start = 0; ///< of the line
        std::uint64_t owner = 0;
        std::uint64_t times = 0;
    };
    static constexpr std::size_t buffered = 4096;

    void add_access(std::uint64_t owner, std::uint64_t address, std::uint64_t times) {
        if (lines_.empty()) {
            lines_.resize(buffered);
        }
        Repeats& line = lines_[address / line_bytes % buffered];
        if (const std::uint64_t start = address / line_bytes * line_bytes; line.start != start || line.owner != owner) {
            count_line(std::exchange(line, {start, owner}));
        }
        line.times += times;
    }
    void count_line(const Repeats& line);

    StreamTraits traits_;
    FlatMap<std::uint64_t, UsedBytes> used_;
    std::vector<Repeats> lines_;
};

} // namespace memsample
