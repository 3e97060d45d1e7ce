#pragma once

#include "locality/core_model.hpp"
#include "profile/decoded_chunk.hpp"

#include <list>

namespace memsample {

/// Runs a trace through the model of its machine, or through one chosen cache. The threads of a process take turns, a
/// chunk at a time.
class TraceModel {
public:
    /// With no cache chosen, the machine's sets must be known.
    TraceModel(const Tables& tables, ChosenCache chosen);

    /// Fills in the fates of a chunk, which must hold zeros. Each thread's chunks must come in order.
    void add(DecodedChunk& chunk);

private:
    struct Core {
        Id thread = 0;
        Id window = 0;
        std::optional<CoreModel> machine;
        std::optional<LruSets<PlainWay>> chosen;
        std::uint64_t memory_bytes = 0;
    };

    Core& core_of(const TraceHead& head);
    void build(Core& core);
    void run_machine(CoreModel& model, DecodedChunk& chunk) const;
    static void run_chosen(LruSets<PlainWay>& cache, DecodedChunk& chunk);

    const Tables& tables_;
    ChosenCache chosen_;
    std::map<Id, std::vector<Range>> huge_pages_; ///< by process, as the next two are
    std::map<Id, std::size_t> thread_counts_;
    std::map<Id, std::weak_ptr<SharedLevel>> shared_;
    std::list<Core> cores_; ///< the most recently used first
    std::uint64_t memory_bytes_ = 0;
};

} // namespace memsample
