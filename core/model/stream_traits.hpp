#pragma once

// What a stream is. Analyses ask this, and never for the name of a source, so a new source is declared here alone.

#include "model/records.hpp"
#include "support/page_size.hpp"

#include <algorithm>

namespace memsample {

struct StreamTraits {
    /// Samples fall evenly over CPU time, and weigh that time.
    bool is_timed = false;
    /// A sample shows only that its page was touched, and mostly for the first time.
    bool sees_only_pages = false;
    std::uint64_t page_bytes = smallest_page_bytes;

    /// The PMU picked and measured single accesses.
    bool is_precise = false;
    /// Samples may have memory levels and latencies. An imported event of no known kind may, too.
    bool may_have_levels = false;
    /// Any instruction is sampled alike, and every load that misses L1 is timed. Otherwise the PMU times one load at a
    /// time, and skips the others.
    bool samples_any_instruction = false;

    /// Every access was seen while it ran, so each row has a reuse distance. Rows are in order only within a thread.
    bool has_distances = false;
    /// Its runs of accesses are short, so the distance of a first touch is known only from below.
    bool is_censored = false;
    /// It keeps every access of its runs, and not a draw from them.
    bool is_trace = false;
    /// Every access of the run is there, so counts have no error.
    bool is_complete = false;
    /// It is a trace of a few windows, whose weights are estimates.
    bool is_windowed = false;
    /// Outside a few windows, one sample stands for several.
    bool is_thinned = false;
    /// Some of its addresses were not stored, and are made up when it is read.
    bool makes_up_addresses = false;

    bool operator==(const StreamTraits&) const = default;
};

constexpr StreamTraits traits_of(Source source, Reduction reduction = Reduction::none) {
    const bool is_trace = source == Source::trace;
    const bool is_representative = reduction == Reduction::representative;
    return {.is_timed = source == Source::timer,
            .sees_only_pages = source == Source::faults,
            .is_precise = is_hardware(source),
            .may_have_levels = is_hardware(source) || source == Source::other,
            .samples_any_instruction = source == Source::ibs,
            .has_distances = is_exact(source),
            .is_censored = source == Source::bursts,
            .is_trace = is_trace,
            .is_complete = is_trace && !is_representative,
            .is_windowed = is_trace && is_representative,
            .is_thinned = !is_trace && is_representative,
            .makes_up_addresses = reduction == Reduction::approximate};
}

inline StreamTraits traits_of(const Stream& stream) {
    StreamTraits traits = traits_of(stream.source, stream.reduction);
    traits.page_bytes = std::clamp<std::uint64_t>(stream.page_bytes, smallest_page_bytes, largest_page_bytes);
    return traits;
}

/// The first of the streams that has a trait; null if none has.
template <class Streams> const Stream* first_stream_that(const Streams& streams, bool StreamTraits::*trait) {
    for (const Stream& stream : streams) {
        if (stream.id != 0 && traits_of(stream).*trait) {
            return &stream;
        }
    }
    return nullptr;
}

} // namespace memsample
