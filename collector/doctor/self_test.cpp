#include "doctor/self_test.hpp"

#include "analysis/breakdown.hpp"
#include "doctor/known_kernel.hpp"
#include "os/temp_folder.hpp"
#include "recorder/output_name.hpp"
#include "recorder/recorder.hpp"
#include "report/share_words.hpp"

namespace memsample {
namespace {

constexpr std::uint64_t enough_of_a_kind = 10;

/// The samples in each of the known kernel's arrays, as reports weigh them.
struct KnownTallies {
    Tally chased;
    Tally counter;
    Tally scattered;
    Tally all;

    KnownTallies(const Profile& profile, const Selection& selection, const StreamChoice& streams) {
        const auto tally_in = [&](std::optional<Range> addresses) {
            Selection part = selection;
            part.address = addresses;
            Scan scan(profile);
            const Planned<Breakdown> breakdown = Breakdown::plan(scan, part, streams, {}, {});
            scan.run({});
            return breakdown().total();
        };
        chased = tally_in(KnownKernel::chased);
        counter = tally_in(KnownKernel::counter);
        scattered = tally_in(KnownKernel::scattered);
        all = tally_in(std::nullopt);
    }

    std::uint64_t inside() const { return chased.samples + counter.samples + scattered.samples; }
};

SelfCheck check_addresses(const KnownTallies& seen) {
    constexpr std::uint64_t enough_samples = 50;
    return {"addresses", seen.inside() >= enough_samples && ratio(seen.inside(), seen.all.with_address) >= 0.8,
            fmt::format("{} samples, {} with an address, {} in the known arrays", seen.all.samples,
                        seen.all.with_address, seen.inside())};
}

/// The earliest processors with PEBS have no event for stores.
bool should_have_stores(const Tables& tables, const StreamChoice& streams) {
    return !is_hardware(streams.source) ||
           std::ranges::any_of(streams.streams, [&](Id id) { return tables.streams[id].min_latency == 0; });
}

SelfCheck check_kinds(const KnownTallies& seen, bool needs_stores) {
    // The chased array is also written once, so only a load where there are none is known to be wrong.
    const std::uint64_t wrong = seen.counter.loads + seen.scattered.loads;
    const std::uint64_t stores = seen.counter.stores + seen.scattered.stores;
    return {"kinds",
            seen.chased.loads >= enough_of_a_kind && (stores >= enough_of_a_kind || !needs_stores) &&
                ratio(wrong, seen.inside()) <= 0.02,
            fmt::format("{} loads in the chase, {} stores in the store loops, {} of the wrong kind", seen.chased.loads,
                        stores, wrong)};
}

SelfCheck check_levels(const KnownTallies& loads, const std::optional<KnownTallies>& stores) {
    const double far = ratio(loads.chased.weight_past_l2.sum, loads.chased.weight);
    SelfCheck check{"levels", far >= 0.5 && loads.chased.cycles > 0,
                    fmt::format("{} of the chase's wait is beyond L2, at a mean of {:.0f} cycles", format_percent(far),
                                ratio(loads.chased.cycles, loads.chased.timed_amount))};
    if (stores) {
        const double missed = ratio(stores->counter.l1_miss_amount.sum, stores->counter.store_amount.sum);
        check.passed = check.passed && missed <= 0.2;
        check.evidence += fmt::format("; {} of the counter's stores missed L1", format_percent(missed));
    }
    return check;
}

/// Under the timer, the chase has the largest share but need not have half: the set-up takes time too.
void require_most_time(SelfCheck& check, const KnownTallies& time) {
    check.passed = check.passed && time.chased.weight > std::max(time.counter.weight, time.scattered.weight);
    check.evidence +=
        fmt::format("{}the chase has {} of the sampled time, and the counter {}", check.evidence.empty() ? "" : "; ",
                    format_percent(ratio(time.chased.weight, time.all.weight)),
                    format_percent(ratio(time.counter.weight, time.all.weight)));
}

std::vector<SelfCheck> check_hardware(const Profile& profile, const StreamChoice& streams, const KnownTallies& seen) {
    const double of_chase = ratio(seen.chased.weight, seen.all.weight);
    SelfCheck ranking{"ranking", streams.weighing.is_wait() && of_chase > 0.5,
                      fmt::format("the chase has {} of {}", format_percent(of_chase), measure_text(streams))};
    std::optional<KnownTallies> stores;
    if (const auto of_stores = stores_beside(profile, {}, streams)) {
        stores.emplace(profile, with_kind({}, AccessKind::store), *of_stores);
        const double share = ratio(stores->counter.store_amount.sum, stores->all.store_amount.sum);
        ranking.passed = ranking.passed && share > 0.5;
        ranking.evidence += fmt::format("; the counter has {} of the stores", format_percent(share));
    }
    if (const auto timer = timer_beside(profile, {}, streams)) {
        require_most_time(ranking, KnownTallies(profile, {}, *timer));
    } else {
        ranking = {ranking.name, false, ranking.evidence + "; the timer beside it gave no samples"};
    }
    return {check_levels(seen, stores), ranking};
}

std::vector<SelfCheck> record_and_check(Source source, const Host& host) {
    const TempFolder folder;
    const std::string path = folder.path() / "self-test.msample";
    RecordListener silent;
    const int status = record({.command = {"/proc/self/exe", std::string(self_test_kernel_argument)},
                               .output = literal_output_name(path),
                               .sampling = {.source = source}},
                              host, silent);
    if (status != 0) {
        throw Error("its kernel exited with {}", status);
    }
    return check_recording(Profile(File::open(path), path));
}

} // namespace

bool SelfTest::passed() const {
    return std::ranges::all_of(checks, &SelfCheck::passed);
}

std::string SelfTest::evidence() const {
    std::vector<std::string> parts;
    std::ranges::transform(checks, std::back_inserter(parts), [](const SelfCheck& check) {
        return fmt::format("{}{}: {}", check.name, check.passed ? "" : " FAILED", check.evidence);
    });
    return join(parts, ". ");
}

std::vector<SelfCheck> check_recording(const Profile& profile) {
    // The first stream is of the source that was asked for, even if it has no samples.
    const StreamChoice streams = fittest_streams(profile, {.source = profile.tables().streams[1].source});
    const KnownTallies seen(profile, {}, streams);
    std::vector checks{check_addresses(seen), check_kinds(seen, should_have_stores(profile.tables(), streams))};
    if (is_hardware(streams.source)) {
        std::ranges::move(check_hardware(profile, streams, seen), std::back_inserter(checks));
    } else if (streams.source == Source::timer) {
        require_most_time(checks.emplace_back(SelfCheck{"ranking", true}), seen);
    }
    return checks;
}

SelfCheck check_cost(const SamplingCost& cost, double budget) {
    // The budget is for the mean of many programs, and rests on a calibration of milliseconds.
    constexpr double tolerance = 2;
    return {"cost", cost.low <= tolerance * budget,
            fmt::format("{:.0f} samples a second slowed the kernel by {:.1f}% (95% interval: {:.1f}% to {:.1f}%); the "
                        "budget is {}, and this fails above {}",
                        cost.samples_a_second, 100 * cost.value, 100 * cost.low, 100 * cost.high,
                        format_percent(budget), format_percent(tolerance * budget))};
}

SelfTest self_test(const SourcePlan& plan, const Host& host) {
    SelfTest test;
    try {
        test.checks = record_and_check(plan.source, host);
        test.cost = measure_sampling_cost(host, plan);
        test.checks.push_back(check_cost(*test.cost, SamplingOptions().budget));
    } catch (const Error& error) {
        test.checks.push_back({"recording", false, error.what()});
    }
    return test;
}

} // namespace memsample
