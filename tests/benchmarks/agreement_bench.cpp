#include "benchmarks/benchmarks.hpp"
#include "support/json.hpp"
#include "support/mpi_jobs.hpp"
#include "support/simulated_job.hpp"
#include "support/units.hpp"

#include <algorithm>
#include <iostream>
#include <set>

namespace memsample::test {
namespace {

std::uint64_t bytes_of_ranks(const fs::path& folder) {
    std::uint64_t bytes = 0;
    for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
        bytes += file.file_size();
    }
    return bytes;
}

void simulate_agreement(std::uint32_t ranks) {
    constexpr std::uint64_t iterations = 300;
    // A tenth of the ranks lie on a boundary. One rank has twice the work, and one runs other code.
    const std::set<std::uint32_t> odd{ranks / 3 | 1, ranks - 1};
    SimulatedJob job(ranks, [&](std::uint32_t rank, std::uint64_t /*iteration*/) -> SimulatedJob::Mix {
        if (odd.contains(rank)) {
            return rank == ranks - 1 ? SimulatedJob::Mix{{40, 30}, {3, 10}}
                                     : SimulatedJob::Mix{{1, 40}, {2, 20}, {3, 20}};
        }
        return rank % 10 == 0 ? SimulatedJob::Mix{{1, 10}, {7, 30}} : SimulatedJob::Mix{{1, 20}, {2, 10}, {3, 10}};
    });
    job.run(iterations);
    std::vector<double> each;
    std::vector<double> longest;
    std::size_t choices = 0;
    for (const SimulatedJob::Round& round : job.rounds()) {
        each.push_back(round.seconds / ranks);
        longest.push_back(round.longest_path_seconds);
        choices += round.is_new_choice ? 1 : 0;
    }
    std::size_t kept = 0;
    std::size_t odd_kept = 0;
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
        const bool keeps = job.windows_of(rank).at(0).role.keeps_window;
        kept += keeps ? 1 : 0;
        odd_kept += keeps && odd.contains(rank) ? 1 : 0;
    }
    const SimulatedJob::Round& round = job.rounds().front();
    std::cout << fmt::format(
        "{:6} ranks, simulated: a round has {} steps and {} messages, with {} in all; {:.1f} us of CPU a "
        "rank, and {:.0f} us on its longest path (medians); {} rounds and {} windows in {}; the first is kept by {} "
        "ranks, "
        "with {} of the {} odd ones\n",
        ranks, round.steps, format_count(round.messages), format_size(round.bytes), 1e6 * median(each),
        1e6 * median(longest), job.rounds().size(), choices, format_seconds(job.seconds_run()), kept, odd_kept,
        odd.size());
}

} // namespace

void bench_agreement_cost(const Bench& /*bench*/) {
    std::cout << fmt::format("a ballot has {} bytes, and a verdict {}; the network's time is not simulated\n",
                             sizeof(agreement::Ballot), sizeof(agreement::Verdict));
    for (const std::uint32_t ranks : {10, 100, 1000, 10'000}) {
        simulate_agreement(ranks);
    }
}

void bench_agreement_size(const Bench& bench) {
    constexpr int odd_rank = 2;
    const MpiKit kit = MpiKit::open_mpi();
    const Words job{built("tests/workloads/stencil"), std::to_string(static_cast<int>(1000 * bench.scale)),
                    std::to_string(odd_rank)};
    const std::string output = bench.must_run(kit.on_ranks(8, job)).out;
    for (const Words& mode : {Words{}, Words{"--trace"}}) {
        bool is_output_same = true;
        const auto bytes_with = [&](const Words& options) {
            fs::remove_all(bench.folder / "ranks");
            const Words record{bench.memsample, "record", "--mpi", "--representative", "-o", "ranks/%r.msample"};
            is_output_same =
                bench.must_run(kit.on_ranks(8, record + mode + options + job)).out == output && is_output_same;
            return bytes_of_ranks(bench.folder / "ranks");
        };
        const std::uint64_t apart = bytes_with({});
        const std::uint64_t agreed = bytes_with({"--agree"});
        const Json ranks = Json::parse(
            bench.must_run({bench.memsample, "report", "ranks", "--view", "ranks", "--format", "json"}).out);
        for (const Json& row : ranks.value("agreed", Json::array())) {
            std::cout << fmt::format("  window {}: {} iterations from {}, kept by rank {} for {}\n",
                                     row["window"].dump(), row["iterations"].dump(), row["first_iteration"].dump(),
                                     row["rank"].dump(), row["ranks"].get<std::string>());
        }
        print_target(
            fmt::format("eight ranks {}, of which rank {} is odd", mode.empty() ? "sampled" : "traced", odd_rank),
            fmt::format("{} with --agree and {} without, so {:.1f} times smaller; the output is {}",
                        format_size(agreed), format_size(apart), ratio(apart, agreed),
                        is_output_same ? "the same" : "different"),
            "at least 3 times", is_output_same && apart >= 3 * agreed);
    }
}

} // namespace memsample::test
