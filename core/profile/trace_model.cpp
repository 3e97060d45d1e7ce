#include "profile/trace_model.hpp"

#include "locality/machine.hpp"

namespace memsample {

TraceModel::TraceModel(const Tables& tables, ChosenCache chosen) : tables_(tables), chosen_(chosen) {
    for (const Residency& residency : tables.residencies) {
        if (const Region& region = tables.regions[residency.id]; 2 * residency.huge_bytes > residency.resident_bytes) {
            huge_pages_[region.process].push_back({region.start, region.end});
        }
    }
    for (auto& [process, ranges] : huge_pages_) {
        ranges = joined_ranges(std::move(ranges));
    }
    for (const Thread& thread : tables.threads) {
        ++thread_counts_[thread.process];
    }
}

void TraceModel::add(DecodedChunk& chunk) {
    Core& core = core_of(chunk.trace.head);
    if (core.chosen) {
        run_chosen(*core.chosen, chunk);
    } else if (core.machine) {
        run_machine(*core.machine, chunk);
    }
}

TraceModel::Core& TraceModel::core_of(const TraceHead& head) {
    // Past these, the thread that has waited longest starts cold again, as it would on a real machine.
    constexpr std::uint64_t most_memory = 256 * mib;
    constexpr std::size_t most_cores = 1024;
    const auto known = std::ranges::find(cores_, head.thread, &Core::thread);
    // What ran between two windows is not known.
    if (known != cores_.end() && known->window == head.window) {
        cores_.splice(cores_.begin(), cores_, known);
        return cores_.front();
    }
    if (known != cores_.end()) {
        memory_bytes_ -= known->memory_bytes;
        cores_.erase(known);
    }
    for (; memory_bytes_ > most_memory || cores_.size() >= most_cores; cores_.pop_back()) {
        memory_bytes_ -= cores_.back().memory_bytes;
    }
    build(cores_.emplace_front(Core{head.thread, head.window}));
    memory_bytes_ += cores_.front().memory_bytes;
    return cores_.front();
}

void TraceModel::build(Core& core) {
    if (chosen_.bytes != 0) {
        core.memory_bytes = core.chosen.emplace(chosen_.bytes / line_bytes, chosen_.ways).memory_bytes();
        return;
    }
    if (!has_known_sets(tables_.caches)) {
        return;
    }
    const Id process = tables_.threads[core.thread].process;
    std::shared_ptr<SharedLevel> shared = shared_[process].lock();
    if (!shared) {
        shared_[process] = shared = std::make_shared<SharedLevel>(tables_.caches, thread_counts_[process] > 1);
        core.memory_bytes = shared->memory_bytes();
    }
    core.memory_bytes +=
        core.machine.emplace(tables_.caches, tables_.tlbs, huge_pages_[process], shared).memory_bytes();
}

void TraceModel::run_machine(CoreModel& model, DecodedChunk& chunk) const {
    DecodedChunk::Trace& trace = chunk.trace;
    std::vector<CoreModel::Access> by_number;
    for (const TraceSite& own : trace.head.sites) {
        const Site& site = tables_.sites[own.id];
        by_number.push_back({0, site.size, own.id, site.kind == AccessKind::store});
    }
    model.take_turn();
    for (std::size_t row = 0; row < chunk.rows; ++row) {
        CoreModel::Access access = by_number[trace.numbers[row]];
        access.address = trace.addresses[row];
        model.touch(access, &trace.fates[row]);
    }
    model.settle();
}

/// The virtual address picks the set, so that equal runs give equal counts.
void TraceModel::run_chosen(LruSets<PlainWay>& cache, DecodedChunk& chunk) {
    DecodedChunk::Trace& trace = chunk.trace;
    for (std::size_t row = 0; row < chunk.rows; ++row) {
        const std::uint64_t first = trace.addresses[row] / line_bytes;
        const std::uint64_t size = std::max<std::uint64_t>(trace.sizes[trace.numbers[row]], 1);
        const std::uint64_t last = first + (trace.addresses[row] % line_bytes + size - 1) / line_bytes;
        for (std::uint64_t line = first; line <= last; ++line) {
            if (cache.newest(line).key == line) {
                continue;
            }
            if (const auto lookup = cache.touch(line, line); !lookup.is_hit) {
                trace.fates[row] |= Fate{1, lookup.was_full() ? 1U : 0U}.pack();
            }
        }
    }
}

} // namespace memsample
