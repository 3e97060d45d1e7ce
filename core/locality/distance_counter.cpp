#include "locality/distance_counter.hpp"

#include "support/look_ahead.hpp"

#include <algorithm>

namespace memsample {
namespace {

/// A round of `measure_all` ends after so many touches at the latest, which keeps its bitmap small.
constexpr std::uint32_t longest_round = 8192;

} // namespace

std::uint64_t DistanceCounter::measure(std::uint64_t address, std::uint64_t size) {
    std::uint64_t distance = 0;
    for (std::uint64_t line = address / line_bytes; line <= last_line_of(address, size); ++line) {
        std::uint32_t& stamp = stamp_of(line);
        distance =
            std::max<std::uint64_t>(distance, stamp == 0 ? Distance::infinite : live_.live_after(stamp, next_stamp_));
        restamp(stamp, line);
    }
    return distance;
}

// Most accesses touch one of the last few lines. So the accesses are cut into rounds, none of which touches more than
// `nearest` different lines. A line that comes again within a round is then nearer than that, and costs only a new
// stamp. The set of live stamps is consulted once for each line of a round, at its end.
//
// Each step has a loop of its own: see docs/architecture.md on loops that store through a lookup.
void DistanceCounter::measure_all(const AccessRun& accesses, std::uint64_t nearest,
                                  std::span<std::uint32_t> distances) {
    Touches touches;
    for (std::uint32_t row = 0; row < distances.size(); row += longest_round) {
        list_touches(accesses, row, std::min(row + longest_round, static_cast<std::uint32_t>(distances.size())),
                     touches);
        for (std::size_t next = 0; next < touches.count;) {
            next = run_round(touches, next, std::max<std::uint64_t>(nearest, 1), distances);
        }
    }
}

void DistanceCounter::list_touches(const AccessRun& accesses, std::uint32_t first_row, std::uint32_t end_row,
                                   Touches& touches) {
    const auto make_room_for = [&touches](std::size_t count) {
        if (count > touches.places.size()) {
            for (auto* const list :
                 {&touches.places, &touches.rows, &touches.old_stamps, &touches.arrivals, &touches.of_arrivals}) {
                list->resize(2 * count);
            }
        }
    };
    const auto [addresses, numbers, sizes] = accesses;
    std::size_t count = 0;
    for (std::uint32_t row = first_row; row < end_row; ++row) {
        make_room_for(count + end_row - row);
        std::uint32_t* const places = touches.places.data();
        std::uint32_t* const rows = touches.rows.data();
        const LineStamps::Finder finder = stamps_.finder();
        for (; row < end_row; ++row, ++count) {
            const bool spans_lines = addresses[row] % line_bytes + sizes[numbers[row]] > line_bytes;
            if (spans_lines || !finder.find(addresses[row] / line_bytes, places[count])) {
                break;
            }
            rows[count] = row;
        }
        if (row < end_row) {
            const std::uint64_t last_line = last_line_of(addresses[row], sizes[numbers[row]]);
            make_room_for(count + 1 + last_line - addresses[row] / line_bytes);
            for (std::uint64_t line = addresses[row] / line_bytes; line <= last_line; ++line, ++count) {
                touches.places[count] = stamps_.place_of(line);
                touches.rows[count] = row;
            }
        }
    }
    touches.count = count;
}

std::size_t DistanceCounter::run_round(Touches& touches, std::size_t first, std::uint64_t nearest,
                                       std::span<std::uint32_t> distances) {
    const std::size_t limit = std::min<std::size_t>(touches.count, first + longest_round);
    make_room(static_cast<std::uint32_t>(limit - first));
    std::uint32_t* const stamps = stamps_.all().data();
    const std::uint32_t* const places = touches.places.data();
    std::uint32_t* const old_stamps = touches.old_stamps.data();
    std::uint32_t* const arrivals = touches.arrivals.data();
    const std::uint32_t round_start = next_stamp_;
    std::size_t arrived = 0;
    std::size_t next = first;
    // No step can bring more lines than there is room for. The round ends when its steps would be short.
    while (next < limit && 3 * arrived < 2 * std::min<std::uint64_t>(nearest, longest_round)) {
        const std::size_t end = next + std::min<std::uint64_t>(limit - next, nearest - arrived);
        for_each_ahead(places, next, end, [=](std::size_t touch, std::uint32_t place) {
            old_stamps[touch] = std::exchange(stamps[place], static_cast<std::uint32_t>(round_start + touch - first));
        });
        for_each_ahead(old_stamps, next, end, [&](std::size_t touch, std::uint32_t old_stamp) {
            arrivals[arrived] = static_cast<std::uint32_t>(touch);
            arrived += old_stamp < round_start ? 1 : 0;
        });
        next = end;
    }
    measure_arrivals(touches, {arrivals, arrived}, distances);
    close_up_stamps(touches, {arrivals, arrived}, next - first);
    return next;
}

void DistanceCounter::measure_arrivals(Touches& touches, std::span<const std::uint32_t> arrivals,
                                       std::span<std::uint32_t> distances) {
    const std::uint32_t round_start = next_stamp_;
    // Gathering comes first, so that the loop over the tree finds each place with one load.
    std::uint32_t* const found = touches.of_arrivals.data();
    std::uint64_t new_lines = 0;
    for (std::size_t arrival = 0; arrival < arrivals.size(); ++arrival) {
        found[arrival] = touches.old_stamps[arrivals[arrival]];
        new_lines += found[arrival] == 0 ? 1 : 0;
    }
    live_.count_and_kill({found, arrivals.size()}, round_start);
    const auto note = [&](std::size_t arrival, std::uint32_t touch) {
        std::uint32_t& of_access = distances[touches.rows[touch]];
        const bool is_new = touches.old_stamps[touch] == 0;
        of_access = std::max(of_access, is_new ? first_touch : static_cast<std::uint32_t>(arrival) + found[arrival]);
    };
    for_each_ahead(arrivals.data(), 0, arrivals.size(), note);
    lines_ += new_lines;
}

/// A round's touches took so many `stamps`. Its lines get consecutive ones, in the order of their last touches.
void DistanceCounter::close_up_stamps(const Touches& touches, std::span<const std::uint32_t> arrivals,
                                      std::size_t stamps) {
    constexpr std::uint32_t word_bits = 64;
    const std::uint32_t round_start = next_stamp_;
    const std::size_t words = (stamps + word_bits - 1) / word_bits;
    // NOLINTBEGIN(cppcoreguidelines-pro-type-member-init): a short round uses only their first words
    std::array<std::uint64_t, longest_round / word_bits> last_touches;
    std::array<std::uint32_t, longest_round / word_bits> last_touches_before;
    // NOLINTEND(cppcoreguidelines-pro-type-member-init)
    std::fill_n(last_touches.begin(), words, 0);
    for (const std::uint32_t touch : arrivals) {
        const std::uint32_t last = stamps_[touches.places[touch]] - round_start;
        last_touches[last / word_bits] |= std::uint64_t{1} << last % word_bits;
    }
    for (std::uint32_t word = 0, before = 0; word < words; before += std::popcount(last_touches[word++])) {
        last_touches_before[word] = before;
    }
    for (const std::uint32_t touch : arrivals) {
        std::uint32_t& stamp = stamps_[touches.places[touch]];
        const std::uint32_t last = stamp - round_start;
        const std::uint64_t earlier_bits = (std::uint64_t{1} << last % word_bits) - 1;
        stamp = round_start + last_touches_before[last / word_bits] +
                std::popcount(last_touches[last / word_bits] & earlier_bits);
    }
    next_stamp_ = round_start + static_cast<std::uint32_t>(arrivals.size());
}

std::optional<std::uint64_t> DistanceCounter::line_near(std::uint64_t depth, std::uint64_t first, std::uint64_t last,
                                                        std::uint64_t reach) const {
    std::uint32_t older = lines_ > 0 ? live_.with_live_after(std::min(depth, lines_ - 1), next_stamp_) : 0;
    std::uint32_t newer = older != 0 ? live_.next_live(older, next_stamp_) : 0;
    for (; reach > 0 && (older | newer) != 0; --reach) {
        for (const std::uint32_t stamp : {older, newer}) {
            if (stamp != 0 && line_of_stamp_[stamp] - first <= last - first) {
                return line_of_stamp_[stamp];
            }
        }
        older = older != 0 ? live_.previous_live(older) : 0;
        newer = newer != 0 ? live_.next_live(newer, next_stamp_) : 0;
    }
    return std::nullopt;
}

void DistanceCounter::make_room(std::uint32_t stamps) {
    constexpr std::uint64_t most_stamps = std::uint64_t{1} << 31;
    constexpr std::uint64_t usual_stamps = 250'000;
    const std::uint64_t before = live_.capacity();
    if (std::uint64_t{next_stamp_} + stamps <= before) {
        return;
    }
    renumber();
    // That went through all the places, so it leaves room enough to repay the work.
    std::uint64_t wanted = std::max({4 * lines_, 2 * stamps_.all().size(), std::min(4 * before, usual_stamps)});
    if (next_stamp_ > most_stamps / 2) {
        throw Error("one thread touches more than 64 GiB, which is the limit for measuring reuse");
    }
    wanted = std::max(std::min(wanted, most_stamps), std::uint64_t{next_stamp_} + stamps);
    const std::uint64_t added = wanted - std::min(before, wanted);
    account_.charge(keeps_ == Keeps::order ? 9 * added : added / 4);
    live_.clear(wanted);
    line_of_stamp_.resize(keeps_ == Keeps::order ? live_.capacity() : 0);
}

/// Gives the live stamps the lowest numbers, in their order.
void DistanceCounter::renumber() {
    for (std::uint32_t stamp = 1, kept = 1; keeps_ == Keeps::order && stamp < next_stamp_; ++stamp) {
        line_of_stamp_[kept] = line_of_stamp_[stamp];
        kept += live_.is_live(stamp) ? 1 : 0;
    }
    const StampSet::Ranks ranks(live_);
    for (std::uint32_t& stamp : stamps_.all()) {
        stamp = stamp != 0 ? ranks.of(stamp) : 0;
    }
    next_stamp_ = static_cast<std::uint32_t>(lines_ + 1);
}

} // namespace memsample
