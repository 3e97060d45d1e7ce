#pragma once

// What `record --working-set` measured, by object.

#include "scan/selection.hpp"

namespace memsample {

struct TouchedSize {
    std::uint64_t resident_bytes = 0;
    std::uint64_t bytes = 0;      ///< that were surely touched
    std::uint64_t most_bytes = 0; ///< more than that only where the page tables leave it open

    /// Whether the bounds are close enough to be one figure for people.
    bool is_settled() const { return most_bytes - bytes <= most_bytes / 20; }
};

struct TouchedInterval {
    Range time; ///< nanoseconds into the recording. Intervals that began together hold each other.
    TouchedSize touched;
};

struct WatchedObject {
    Id object = 0;
    std::uint64_t bytes = 0; ///< of its watched mappings
    std::uint32_t processes = 0;
    TouchedSize whole;
    std::vector<TouchedInterval> intervals; ///< in order of their ends
};

/// The most resident first; none unless the working set was measured. Of the selection, the processes, the object and
/// the time count.
std::vector<WatchedObject> working_set_of(const Profile& profile, const Selection& selection);

/// By object, for those that lie wholly in watched mappings.
std::map<Id, TouchedSize> touched_whole_objects(const Profile& profile, const Selection& selection);

TouchedSize total_of(const std::vector<WatchedObject>& objects);

} // namespace memsample
