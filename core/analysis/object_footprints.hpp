#pragma once

#include "scan/scan.hpp"
#include "stats/used_bytes_map.hpp"

#include <map>

namespace memsample {

struct ObjectExtent {
    std::optional<std::uint64_t> footprint; ///< estimated
    std::uint64_t span = 0;
};

/// Footprints by object and process: one variable lies at different addresses in different processes.
class ObjectFootprints {
public:
    /// `traits` are those of the stream that has the most addresses.
    ObjectFootprints(const Profile& profile, StreamTraits traits);

    /// Samples keep addresses for each instruction, which is too much to hold once for each lane.
    Needs needs() const { return {.objects = true, .order = is_dense_ ? Order::any : Order::thread}; }
    static bool takes_folded(TimeSpan /*times*/) { return true; }
    void add(const Batch& batch);
    void merge(ObjectFootprints& other) { used_.merge(other.used_); }

    /// Of the process that has the largest.
    std::map<Id, ObjectExtent> largest();

private:
    const Profile& profile_;
    bool is_dense_;
    std::shared_ptr<const std::vector<Id>> processes_; ///< by region
    UsedBytesMap used_;
};

} // namespace memsample
