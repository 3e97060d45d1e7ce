#pragma once

#include "convert/converter.hpp"

#include <map>
#include <unordered_set>

namespace memsample {

/// Drops the records that are not of the target, and the samples of a thread's second set of events.
/// Records come in time order.
class RecordFilter {
public:
    /// From now on only these processes pass, with their new children; or with `tids`, only those threads' samples.
    void follow_only(const std::vector<std::uint32_t>& pids, const std::vector<std::uint32_t>& tids);
    /// For where threads were attached to in several passes, and may also have inherited events.
    void expect_doubles() { may_have_doubles_ = true; }

    bool follows(std::uint32_t pid) const;
    bool passes(const PerfRecord& record, const EventRole& role);

private:
    bool passes(const SampleRecord& sample, const EventRole& role);
    bool passes(const TaskRecord& task);

    std::optional<std::unordered_set<std::uint32_t>> pids_;
    std::unordered_set<std::uint32_t> tids_;
    bool may_have_doubles_ = false;
    /// By thread, then CPU and stream: the pass whose samples are taken.
    std::unordered_map<std::uint32_t, std::map<std::pair<std::uint32_t, Id>, std::uint8_t>> first_passes_;
};

} // namespace memsample
