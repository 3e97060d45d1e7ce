#pragma once

#include "os/system_root.hpp"

namespace memsample {

/// What one reading of /proc/TID/status says about whether a tick is safe. All is false for a thread that has gone.
class ThreadStatus {
public:
    explicit ThreadStatus(std::uint32_t tid);

    bool exists() const { return !text_.empty(); }
    std::string_view name() const { return field("Name"); }
    bool catches_ticks() const { return lists_tick("SigCgt"); }
    bool blocks_ticks() const { return lists_tick("SigBlk"); }
    bool has_pending_tick() const { return lists_tick("SigPnd"); }
    bool is_sandboxed(std::uint32_t allowed_filters) const;
    /// With `only_by_limit`, whether it would be so even if it were empty.
    bool has_crowded_queue(bool only_by_limit = false) const;

private:
    std::string_view field(std::string_view name) const;
    bool lists_tick(std::string_view name) const;

    std::string text_;
};

} // namespace memsample
