#include "models/session_contents.hpp"

#include "analysis/calls/function_tree.hpp"
#include "analysis/ranks.hpp"

namespace memsample {

SessionContents contents_of(const Profile& profile, const Job& job) {
    const Tables& tables = profile.tables();
    std::set<std::uint32_t> pids;
    for (const Thread& thread : tables.threads) {
        pids.insert(profile.pid_of(thread.id));
    }
    const bool has_samples = profile.session().sample_count() > 0;
    const bool has_ranks = ranks_in(tables).size() > 1;
    return {.samples = has_samples,
            .addresses = has_samples && tables.regions.size() > 1,
            .call_tree = has_call_tree(tables) || has_call_chains(profile, job),
            .exact_accesses = first_stream_that(tables.streams, &StreamTraits::has_distances) != nullptr,
            .levels = first_stream_that(tables.streams, &StreamTraits::may_have_levels) != nullptr,
            .heap = !profile.session().heap_chunks().empty(),
            .threads = tables.threads.size() > 2,
            .processes = pids.size() > 1 || has_ranks,
            .ranks = has_ranks,
            .messages = !profile.session().message_chunks().empty(),
            .can_run_again = tables.run.can_run_again()};
}

std::vector<Offer> offers_for(const SessionContents& contents) {
    std::vector<Offer> offers;
    if (!contents.addresses) {
        offers.push_back({{"heatmap", "objects", "reuse"},
                          "Patterns, Data and Cache need samples with addresses, and this session has none.",
                          "Record…"});
    }
    if (!contents.exact_accesses) {
        offers.push_back({{"pattern", "misses"},
                          "A loop's consecutive accesses, and misses by cause, need short bursts of exact accesses.",
                          "Record with bursts…",
                          {.exactness = RunRequest::Exactness::bursts}});
    }
    if (!contents.call_tree) {
        offers.push_back({{"calls", "bottom-up", "flame"},
                          "The trees of callers and the flame graph need call chains.",
                          "Record with call chains…",
                          {.call_chains = true}});
    }
    if (!contents.heap) {
        offers.push_back(
            {{"heap"}, "Heap needs the allocations of a dynamically linked program that memsample starts itself."});
    }
    if (!contents.levels) {
        offers.push_back({{"levels"}, "Measured cache levels and latencies need a CPU with Intel PEBS or AMD IBS."});
    }
    // The window can't start a job's ranks, or a program whose command it doesn't know.
    for (Offer& offer : contents.can_run_again ? std::span<Offer>() : offers) {
        offer.button.clear();
    }
    return offers;
}

} // namespace memsample
