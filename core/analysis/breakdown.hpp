#pragma once

#include "analysis/cell_counter.hpp"
#include "analysis/layout/object_footprints.hpp"
#include "analysis/layout/working_set.hpp"
#include "stats/tally.hpp"

namespace memsample {

enum class Key : std::uint8_t {
    function,
    line,
    instruction,
    module,
    object,
    thread,
    caller,
    loop,
    process,
    command,
    user,
    cgroup,
    rank
};
template <> struct EnumNames<Key> {
    static constexpr std::array names{"function", "line",    "instruction", "module", "object", "thread", "caller",
                                      "loop",     "process", "command",     "user",   "cgroup", "rank"};
};

/// Whether all of a process's samples agree in it.
constexpr bool is_of_process(Key key) {
    return key >= Key::process;
}

/// The fittest streams for groups by these keys.
StreamChoice streams_for(const Profile& profile, const Selection& selection, const std::vector<Key>& keys);

/// The selection's samples in small cells, from which groupings are made.
class Breakdown {
public:
    /// Samples are always told apart by site and object; by thread and caller only if those are in `keys`. Shares come
    /// from `streams`. Misses come from bursts or a trace, whichever those are; if and as `misses` asks.
    static Planned<Breakdown> plan(Scan& scan, const Selection& selection, const StreamChoice& streams,
                                   const std::vector<Key>& keys, const Job& job,
                                   const std::optional<MissQuestion>& misses = {});

    /// From the fittest streams, in a scan of its own.
    static Breakdown of(const Profile& profile, const Selection& selection, const std::vector<Key>& keys,
                        const Job& job, const std::optional<MissQuestion>& misses = {});

    const StreamChoice& streams() const { return streams_; }
    const Tally& total() const { return total_; }
    /// The whole of the groups' `time`; its sum is 0 if they have none.
    const WeightSum& total_time() const { return total_time_; }
    /// The samples that have an object.
    const Tally& attributed() const { return attributed_; }
    /// Null if no misses can be predicted.
    const MissModel* miss_model() const { return miss_model_.get(); }
    const MissTally& total_misses() const { return total_misses_; }
    /// The weight of the samples with no source line, by module.
    std::map<Id, double> modules_without_lines() const;

    /// The smallest groups, in no order.
    const std::vector<Group>& cells() const { return cells_; }
    /// Heaviest first. Grouping by object leaves out the samples without one, if asked to.
    std::vector<Group> groups(const std::vector<Key>& keys, bool only_attributed) const;
    /// Known if `object` was among the constructor's keys.
    ObjectExtent extent(Id object) const;
    /// Likewise, if the working set was measured and the object is whole mappings.
    std::optional<TouchedSize> touched(Id object) const;

private:
    Breakdown(const Profile& profile, StreamChoice streams, bool is_of_one_kind)
        : profile_(profile), streams_(std::move(streams)), is_of_one_kind_(is_of_one_kind) {}

    void take_sums(const std::vector<const CellCounter*>& counters);

    const Profile& profile_;
    StreamChoice streams_;
    bool is_of_one_kind_;
    std::vector<Group> cells_;
    Tally total_;
    WeightSum total_time_;
    Tally attributed_;
    std::shared_ptr<const MissModel> miss_model_;
    MissTally total_misses_;
    std::map<Id, ObjectExtent> extents_;
    std::map<Id, TouchedSize> touched_;
};

} // namespace memsample
