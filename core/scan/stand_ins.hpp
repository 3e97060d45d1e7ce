#pragma once

#include "scan/selection.hpp"

#include <map>

namespace memsample {

/// Under --agree, only some ranks are traced. The windows of each count once for every selected rank that it stands
/// for.
class StandIns {
public:
    StandIns() = default;
    StandIns(const Tables& tables, const Selection& selection);

    /// By how much a window's weight is multiplied.
    std::uint64_t ranks_of(Id window) const {
        const auto found = ranks_by_window_.find(window);
        return found != ranks_by_window_.end() ? found->second : 1;
    }
    /// Whether some window counts for more than its own rank.
    bool has_shared_windows() const { return !ranks_by_window_.empty(); }
    /// Whether none of the selected ranks has a window, although the ranks agreed on some.
    bool lacks_windows() const { return lacks_windows_; }
    /// The selected ranks for which no selected window stands, in some part of the run or in all of it.
    const std::vector<std::uint32_t>& left_out() const { return left_out_; }
    /// The ranks that were chosen to stand for those.
    const std::vector<std::uint32_t>& missing_leaders() const { return missing_leaders_; }

private:
    std::map<Id, std::uint64_t> ranks_by_window_; ///< only where that is not 1
    bool lacks_windows_ = false;
    std::vector<std::uint32_t> left_out_;
    std::vector<std::uint32_t> missing_leaders_;
};

} // namespace memsample
