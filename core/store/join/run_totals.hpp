#pragma once

#include "store/session.hpp"
#include "store/table_builder.hpp"

#include <map>
#include <set>

namespace memsample {

/// What a session says of its run as a whole, summed over the files.
class RunTotals {
public:
    void add(const Session& session, const Translation& to);
    void put_in(TableBuilder& joined);

private:
    void add_ending(const Ending& own, std::uint32_t rank_plus_one);
    void add_counters(const Tables& tables, const Translation& to);

    std::optional<Run> run_;
    std::vector<Cache> caches_;
    std::vector<Tlb> tlbs_;
    std::optional<Calibration> calibration_;
    Ending ending_{.has_usage = true};
    HeapSetup heap_;
    std::vector<std::string> notes_;
    std::map<std::string, Untraced> untraced_;
    std::map<std::string, Counters> latest_counters_; ///< by recorder
    std::map<std::uint64_t, Counters> counter_steps_; ///< by time
    std::vector<PhaseMark> marks_;
    std::set<std::uint32_t> ranks_;
    std::set<std::string> hosts_;
};

} // namespace memsample
