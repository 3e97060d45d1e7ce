#pragma once

#include "model/experiment_records.hpp"
#include "model/heap_records.hpp"
#include "model/type_records.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

namespace memsample {

/// Rows by id. Row 0, and any row that the file lacks, is blank.
template <class Record> class IdTable {
public:
    const Record& operator[](std::uint64_t id) const { return rows_[checked(id)]; }
    /// The id itself, or 0 if it is past the table.
    Id checked(std::uint64_t id) const { return id < rows_.size() ? static_cast<Id>(id) : 0; }
    /// One more than the highest id.
    std::size_t size() const { return rows_.size(); }
    auto begin() const { return rows_.begin() + 1; }
    auto end() const { return rows_.end(); }

    Record& slot(Id id) {
        rows_.resize(std::max(rows_.size(), std::size_t{id} + 1));
        return rows_[id];
    }

private:
    std::vector<Record> rows_ = std::vector<Record>(1);
};

/// All of a session but its samples, heap events, messages and excerpts.
struct Tables {
    Run run;
    std::optional<Ending> ending;
    std::vector<Cache> caches;
    std::vector<Tlb> tlbs;
    std::optional<Calibration> calibration;
    std::vector<Note> notes;
    std::vector<Gap> gaps;
    std::vector<Counters> counters; ///< in time order
    std::vector<Trial> trials;
    IdTable<Experiment> experiments;
    std::vector<TimedPair> timed_pairs;
    std::vector<Untraced> untraced;
    std::vector<Variable> variables; ///< in file order: of two at one offset, the later holds
    IdTable<Stream> streams;
    IdTable<Process> processes;
    IdTable<Thread> threads;
    IdTable<Module> modules;
    IdTable<Region> regions;
    IdTable<Site> sites;
    IdTable<Call> calls;
    IdTable<Burst> bursts;
    IdTable<Pattern> patterns; ///< by site
    IdTable<std::string> texts;
    IdTable<std::vector<Frame>> frames; ///< by site, innermost first
    HeapSetup heap;
    std::vector<Neighbour> neighbours;
    std::vector<BlockOwner> block_owners;
    std::vector<BlockDescription> block_descriptions;
    std::vector<PhaseMark> phase_marks;      ///< in time order
    IdTable<Residency> residencies;          ///< the last look at each region
    std::vector<Residency> resident_history; ///< every look, in time order
    std::vector<TouchedPages> touched_pages; ///< in time order
    IdTable<Type> types;
    IdTable<std::vector<Member>> members; ///< by owner
    IdTable<SiteType> site_types;
    IdTable<Usage> usages;
    IdTable<LoopShape> loop_shapes; ///< by site
    IdTable<DetailWindow> windows;
    std::vector<AgreedWindow> agreed_windows;
    std::vector<SessionPart> parts; ///< empty unless files were joined

    /// What the counters stood at when this session began. They run on through a rotation, so the first reading of a
    /// later file holds all that went before it.
    Counters counters_at_start() const { return run.sequence > 1 && !counters.empty() ? counters.front() : Counters{}; }
};

} // namespace memsample
