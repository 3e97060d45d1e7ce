#pragma once

#include "working_set/mapping_regions.hpp"
#include "working_set/tlb_sweeper.hpp"
#include "working_set/touch_ledger.hpp"

namespace memsample {

struct PageWatchSettings {
    /// If it is set, the marks are cleared this often, whatever that does to the whole run's figure.
    std::uint64_t fixed_interval = 0;
    /// When the program was started, if it is watched from then on. It has then touched all that it holds.
    std::optional<std::uint64_t> birth;
    std::function<void(const std::string&)> warn;
};

/// Measures how much of each large mapping is touched, for one file of a recording. It reads the page tables often, so
/// as not to miss what ends soon, and writes a row for each mapping at the end of each interval.
class PageWatch {
public:
    PageWatch(SessionWriter& writer, Converter& converter, PageWatchSettings settings);

    /// Call it often. It keeps its own work to a few percent of the time.
    void attend();
    /// Ends the last interval.
    void finish();

private:
    std::vector<LiveProcess*> watched_processes();
    std::vector<SeenMapping> large_mappings_of(LiveProcess& process, bool may_share);
    void look();
    void write_interval();
    void clear_marks();
    void refuse(const Process& process, int error);
    std::uint64_t interval_length() const;

    SessionWriter& writer_;
    Converter& converter_;
    PageWatchSettings settings_;
    SystemRoot root_;
    MappingRegions regions_{converter_};
    TouchLedger ledger_;
    TlbSweeper sweeper_;
    std::set<Id> refused_; ///< processes whose marks can't be cleared
    std::uint64_t start_;
    std::uint64_t cleared_at_;
    std::uint64_t interval_start_;
    std::uint64_t rest_until_ = 0;
};

} // namespace memsample
