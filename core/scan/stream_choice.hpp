#pragma once

// Which of a session's streams a view reads, and how it weighs their samples.

#include "model/stream_traits.hpp"
#include "scan/selection.hpp"
#include "scan/stand_ins.hpp"
#include "scan/window_error.hpp"

namespace memsample {

/// The streams that a view reads.
struct StreamChoice {
    std::vector<Id> streams;
    Source source = Source::other; ///< Only its name is for views. What it means is in `traits`.
    StreamTraits traits = traits_of(Source::other);
    Unit unit = Unit::events;    ///< of the weights that a scan gives
    std::vector<Id> passed_over; ///< streams with samples that can't be added to the chosen ones
    Reduction reduction = Reduction::none;
    WindowError window_error;
    StandIns stand_ins;
    bool drops_made_up = false; ///< for a view that made-up addresses would mislead
    Weighing weighing;

    /// As a chunk's summary has them.
    std::uint32_t stream_bits() const;

    /// With its 95% range.
    Share share_of(const Tally& part, const Tally& whole) const;
    /// Weighs each access by its period alone, for a question about how often, and not how long.
    void ignore_latencies();
    /// For a view that also reads `other`, whose streams are then no longer passed over.
    void note_as_read(const StreamChoice& other);
};

enum class Purpose : std::uint8_t {
    shares,    ///< where the program's cost lies
    waits,     ///< the same, but from samples alone, and never from a trace
    levels,    ///< what the hardware measured
    addresses, ///< as many accesses as possible
    time,      ///< even cover of the whole run
    picture,   ///< as many accesses as possible, but with no long gaps in time
};

/// Every stream that the selection allows, whatever its unit. Each sample weighs its period.
StreamChoice all_streams(const Profile& profile, const Selection& selection);
/// Every stream of the session that has a trait. They must all be of one source.
StreamChoice streams_that(const Profile& profile, bool StreamTraits::*trait);

/// Of those that the selection allows, the fittest set whose weights can be added together.
StreamChoice fittest_streams(const Profile& profile, const Selection& selection, Purpose purpose = Purpose::shares);
/// The same, for a view with a row for each rank, process or thread. One rank's windows would hide the ranks that they
/// stand for, so those views read samples.
StreamChoice fittest_streams_by_task(const Profile& profile, const Selection& selection);
/// The hardware's streams, weighed by latency; none if they don't record that. Unlike the fittest streams, these also
/// serve where no load was slow enough to have a latency, and the wait is 0.
std::optional<StreamChoice> streams_of_wait(const Profile& profile, const Selection& selection);
/// The timer's streams, if it ran beside the hardware that `choice` reads. Read them for any kind of access: the time
/// of a line can't be split between its loads and its stores.
std::optional<StreamChoice> timer_beside(const Profile& profile, const Selection& selection,
                                         const StreamChoice& choice);
/// The hardware's streams with their stores weighed, if there are any and `choice` weighs something else.
std::optional<StreamChoice> stores_beside(const Profile& profile, const Selection& selection,
                                          const StreamChoice& choice);
/// In the chunks that hold any of these streams.
std::uint64_t stored_samples(const Profile& profile, const StreamChoice& choice);

} // namespace memsample
