#pragma once

#include "locality/line_stamps.hpp"
#include "locality/stamp_set.hpp"
#include "model/distance.hpp"

#include <optional>
#include <utility>

namespace memsample {

enum class Keeps : std::uint8_t {
    distances,
    order, ///< too: the lines can be found by their depth, at about 40 bytes each
};

/// Consecutive accesses of one thread.
struct AccessRun {
    std::span<const std::uint64_t> addresses;
    std::span<const std::uint32_t> numbers; ///< of their sites
    std::span<const std::uint16_t> sizes;   ///< by number
};

/// Exact LRU stack distances for one thread's accesses. Every touch takes the next stamp, and kills the
/// line's old one; a distance is the number of live stamps after the old one. It takes about 5 bytes for
/// each line of the pages that were touched, however many accesses there are.
class DistanceCounter {
public:
    /// What `measure_all` gives in place of Distance::infinite.
    static constexpr std::uint32_t first_touch = UINT32_MAX;

    /// The budget, if any, must outlive it.
    explicit DistanceCounter(Keeps keeps = Keeps::distances, MemoryBudget* budget = nullptr)
        : stamps_(budget), keeps_(keeps), account_(budget) {}

    /// An access that spans lines has the greatest of their distances. A first touch has Distance::infinite.
    std::uint64_t measure(std::uint64_t address, std::uint64_t size);

    /// The same, for an access whose distance is not wanted.
    void touch(std::uint64_t address, std::uint64_t size) {
        for (std::uint64_t line = address / line_bytes; line <= last_line_of(address, size); ++line) {
            restamp(stamp_of(line), line);
        }
    }

    /// Measures many accesses, several times as fast. `distances` must hold zeros, and one that is below `nearest` may
    /// stay so. Only if it keeps nothing but distances.
    void measure_all(const AccessRun& accesses, std::uint64_t nearest, std::span<std::uint32_t> distances);

    /// How many different lines have been touched.
    std::uint64_t lines() const { return lines_; }
    bool has_line(std::uint64_t line) const { return stamps_.peek(line) != 0; }

    /// Of the lines from `first` to `last`, the one whose distance would be nearest to `depth`, if it is within
    /// about `reach` of that. Only if it keeps the order.
    std::optional<std::uint64_t> line_near(std::uint64_t depth, std::uint64_t first, std::uint64_t last,
                                           std::uint64_t reach) const;

private:
    /// The touches of lines that some accesses make, in their order.
    struct Touches {
        std::vector<std::uint32_t> places; ///< of the lines' stamps
        std::vector<std::uint32_t> rows;   ///< of the accesses
        std::vector<std::uint32_t> old_stamps;
        std::vector<std::uint32_t> arrivals;    ///< the touches that are the first to their lines in a round
        std::vector<std::uint32_t> of_arrivals; ///< their old stamps, and then their distances
        std::size_t count = 0;
    };

    static std::uint64_t last_line_of(std::uint64_t address, std::uint64_t size) {
        return address / line_bytes + (address % line_bytes + (size > 0 ? size - 1 : 0)) / line_bytes;
    }

    std::uint32_t& stamp_of(std::uint64_t line) {
        if (next_stamp_ == live_.capacity()) {
            make_room(1);
        }
        return stamps_[stamps_.place_of(line)];
    }

    void restamp(std::uint32_t& stamp, std::uint64_t line) {
        if (keeps_ == Keeps::order) {
            line_of_stamp_[next_stamp_] = line;
        }
        lines_ += stamp == 0 ? 1 : 0;
        live_.kill(std::exchange(stamp, next_stamp_++));
    }

    void list_touches(const AccessRun& accesses, std::uint32_t first_row, std::uint32_t end_row, Touches& touches);
    /// Returns the touch after its last.
    std::size_t run_round(Touches& touches, std::size_t first, std::uint64_t nearest,
                          std::span<std::uint32_t> distances);
    void measure_arrivals(Touches& touches, std::span<const std::uint32_t> arrivals,
                          std::span<std::uint32_t> distances);
    void close_up_stamps(const Touches& touches, std::span<const std::uint32_t> arrivals, std::size_t stamps);
    /// For so many more stamps.
    void make_room(std::uint32_t stamps);
    void renumber();

    LineStamps stamps_;
    StampSet live_;
    std::uint32_t next_stamp_ = 1;
    std::uint64_t lines_ = 0;
    Keeps keeps_;
    MemoryBudget::Account account_;
    std::vector<std::uint64_t> line_of_stamp_ =
        std::vector<std::uint64_t>(keeps_ == Keeps::order ? live_.capacity() : 0);
};

} // namespace memsample
