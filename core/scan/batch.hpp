#pragma once

// What an accumulator asks of a scan, and what it gets.

#include "locality/machine.hpp"
#include "model/measurement.hpp"
#include "profile/object_map.hpp"
#include "profile/row_cutter.hpp"
#include "support/range.hpp"

#include <functional>
#include <optional>
#include <utility>

namespace memsample {

/// The order in which an accumulator needs its rows. The less it needs, the more cores can serve it.
enum class Order : std::uint8_t {
    any,
    /// Each thread's rows come in their order.
    thread,
    /// The threads of each process come merged by time.
    process_time,
    /// All rows come by time. Only bursts still come as they are stored.
    time,
};

/// Asks for a random part of the chunks, where they are many. The selected time is cut into equal slices, and within
/// a slice every chunk has the same chance.
struct Draw {
    std::size_t slices = 1;
    std::uint64_t rows = 0; ///< About so many are drawn in all, but at least a chunk from each slice.
};

struct Needs {
    FieldSet fields;
    bool objects = false; ///< These come with the site, the region, the address and the anchor.
    Order order = Order::any;
    /// A trace's distances below this many lines may be given as 0, which is much quicker.
    std::uint64_t nearest_distance = 1;
    /// For the fates of a trace, in place of the machine. All that read one scan must agree in it.
    ChosenCache cache;
    /// Without this, the addresses that an approximate trace did not store may be left 0.
    bool made_up_addresses = true;
    /// It gets every row of the chunks that are read for its selection.
    bool unselected_rows = false;
    std::optional<Draw> draw;
    /// Where it takes folded rows, this may pick spots in which only accesses to the same byte are folded.
    std::function<bool(Id region, const ObjectMap::Spot& spot)> tells_bytes_apart;
};

/// The stored times of the first and the last of some rows.
struct TimeSpan {
    std::uint64_t first = 0;
    std::uint64_t last = 0;
};

/// Selected rows of one chunk. Only the fields that were asked for are valid. Weights are as the choice of streams
/// weighs them.
struct Batch : Rows {
    ColumnView objects; ///< ids in the profile's ObjectMap
    ColumnView periods; ///< the stored weights
    Weighing weighing;
    bool names_near_hits = false; ///< as depth_of takes it
    double stands_for = 1;        ///< In a draw, its chunk stands for so many.

    /// A trace's times are measured only at its marks. In an order by time, a batch lies between two of them, and
    /// batches come by the ends of those intervals. Within one, nothing is known of the order among threads.
    Range interval;

    /// This needs the site, the weight, the latency and the outcome.
    Measurement measurement(const Tables& tables, std::size_t row) const {
        const AccessKind kind = tables.sites[columns[Field::site][row]].kind;
        const Outcome outcome = Outcome::unpack(columns[Field::outcome][row]);
        const std::uint64_t latency = columns[Field::latency][row];
        return {kind,
                outcome,
                depth_of(outcome, latency, names_near_hits),
                latency,
                periods[row],
                columns[Field::weight][row],
                weighing.includes(kind)};
    }

    /// Calls `visit(group, first_row, end_row)` for each run of rows whose times are in one group. A group must be an
    /// unbroken span of time. A trace's times only rise, so most of its batches take two calls of `group_of`.
    template <class GroupOf, class Visit> void for_each_time_group(GroupOf group_of, Visit visit) const {
        const ColumnView times = columns[Field::time];
        auto group = group_of(times.front());
        if (trace != nullptr && group_of(times.back()) == group) {
            visit(group, std::size_t{0}, size);
            return;
        }
        std::size_t first = 0;
        for (std::size_t row = 1; row < size; ++row) {
            if (const auto next = group_of(times[row]); next != group) {
                visit(std::exchange(group, next), std::exchange(first, row), row);
            }
        }
        visit(group, first, size);
    }
};

} // namespace memsample
