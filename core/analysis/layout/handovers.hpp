#pragma once

// Which cache lines pass between threads while one of them writes there.

#include "scan/scan.hpp"
#include "support/flat_map.hpp"
#include <deque>

namespace memsample {

/// The process, and the line's address.
using LineKey = std::array<std::uint64_t, 2>;

/// Two accesses so close together may be of threads that ran at once.
inline constexpr std::uint64_t close_in_time = 25 * millisecond;
/// A line that changes hands fewer times was only passed on.
inline constexpr std::uint64_t fewest_handovers = 3;
/// This bounds the memory of a search.
inline constexpr std::size_t most_contested_lines = 500'000;

struct Contest {
    std::uint64_t handovers = 0;
    Range time{UINT64_MAX, 0};
    std::uint32_t turns = 0; ///< in a trace, how often one thread followed another at it, from mark to mark

    /// Takes in a time, and what is close to it.
    void reach(std::uint64_t when) {
        time = {std::min(time.begin, when - std::min(when, close_in_time)),
                std::max(time.end, when + std::min(UINT64_MAX - when, close_in_time))};
    }
};

using Contests = std::vector<std::pair<LineKey, Contest>>;

bool writes(const Tables& tables, std::uint64_t site);

/// For each thread, whether its process has others.
std::vector<char> threads_with_company(const Tables& tables);

/// Counts how often samples show each line changing hands. It remembers only the lines of the last moments.
class SampledHandovers {
public:
    SampledHandovers(const Tables& tables, bool has_levels);

    Needs needs() const;
    void add(const Batch& batch);

    /// Those with enough handovers, in no order.
    Contests contests() const;

private:
    struct LastAccess {
        Id thread = 0;
        std::uint64_t time = 0;
        std::uint64_t written = 0;
    };

    struct Access {
        Id thread = 0;
        Id site = 0;
        std::uint64_t address = 0;
        std::uint64_t time = 0;
        bool is_hitm = false;
    };

    struct PutOff {
        Column sites;
        Column addresses;
        Column times;
    };

    bool is_of_a_lone_thread(const Batch& batch) const;
    void put_off(const Batch& batch);
    void catch_up();
    void add_access(const Access& access);

    const Tables& tables_;
    bool has_levels_;
    std::vector<char> has_company_;
    FlatMap<LineKey, Contest> contests_;

    // While one thread runs alone, no line can change hands. Its last accesses matter only if another comes soon.
    Id last_thread_ = 0;
    std::uint64_t alone_since_ = 0;
    std::deque<PutOff> put_off_;

    FlatMap<LineKey, LastAccess> recent_;
    FlatMap<LineKey, LastAccess> older_;
    std::uint64_t began_ = 0; ///< when `recent_` did
};

} // namespace memsample
