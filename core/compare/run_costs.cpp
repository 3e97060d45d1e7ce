#include "compare/run_costs.hpp"

#include "analysis/heap/heap_survey.hpp"
#include "analysis/layout/sample_typer.hpp"
#include "analysis/reuse/misses.hpp"
#include "analysis/reuse/reuse_curve.hpp"
#include "compare/cost_counter.hpp"
#include "compare/lost_costs.hpp"
#include "profile/type_layout.hpp"
#include "report/completeness.hpp"

#include <algorithm>
#include <numeric>

namespace memsample {
namespace {

/// On a shared machine, identical runs took from 1.0 to 1.7 s.
constexpr double noise_of_time = 0.16;
constexpr double noise_of_counts = 0.02;
/// Of a full trace: the stack's alignment and the environment still differ.
constexpr double noise_of_traces = 0.002;

double variance_of_interval(double low, double high) {
    return std::pow((high - low) / (2 * 1.96), 2);
}

/// With no line, which an edit above it would change.
std::string lasting_name(const CodePlace& place) {
    return place.function.empty() ? CodePlace{.module = place.module}.label() : plain_name(place.function);
}

std::pair<CostKey, std::string> key_of_chain(const Profile& profile, Id chain, bool is_large) {
    const CodePlace& place = profile.chains().place(chain);
    const std::string name = "blocks of " + lasting_name(place);
    return {{CostKind::object, name, is_large ? place.line : 0}, is_large ? place.describe() : name};
}

std::pair<CostKey, std::string> key_of_object(const Profile& profile, const DataObject& object) {
    if (object.chain != 0) {
        auto [key, label] = key_of_chain(profile, object.chain, object.birth.has_value());
        const bool has_variable = object.naming == Naming::variable;
        return {key, has_variable && object.birth ? object.name + " of " + label : label};
    }
    // The names that are made up have an address, a thread or an inode in them.
    std::string name(base_name(object.name));
    if (object.kind != ObjectKind::global && object.naming == Naming::made_up) {
        name = object.kind == ObjectKind::mapping ? "[unnamed mappings]" : fmt::format("[{}]", name_of(object.kind));
    }
    return {{CostKind::object, name}, name};
}

/// Gives each row's amount to the total, and to its object, function and field.
void count_rows(const Profile& profile, const CostQuestion& question, const StreamChoice& streams,
                const CostCounter::Amounts& amounts, RunCosts& run, const Job& job) {
    const Tables& tables = profile.tables();
    const auto asks = [&](CostKind kind) { return std::ranges::count(question.kinds, kind) > 0; };
    const std::optional<SampleTyper> typer =
        asks(CostKind::field) ? std::make_optional<SampleTyper>(profile, streams, job.quiet()) : std::nullopt;
    const CostCounter blank(profile, selected_time(profile, question.selection), amounts, typer ? &*typer : nullptr);
    const CostCounter counter = scan_for(profile, question.selection, streams, blank, job);

    CostSums total;
    std::map<CostKey, std::pair<CostSums, std::string>> by_key;
    const auto add_to = [&](const std::pair<CostKey, std::string>& key_and_label, const CostSums& sums) {
        by_key.try_emplace(key_and_label.first, CostSums(), key_and_label.second).first->second.first += sums;
    };
    counter.for_each_cell([&](Id site, Id object, TypedAccess field, const CostSums& sums) {
        total += sums;
        if (asks(CostKind::function)) {
            const std::string name = lasting_name(place_of(tables, site));
            add_to({{CostKind::function, name}, name}, sums);
        }
        if (asks(CostKind::object) && object != 0) {
            add_to(key_of_object(profile, profile.objects()[object]), sums);
        }
        if (field.type != 0) {
            std::string path;
            field_at(tables, field.type, field.offset, &path);
            const std::string name = tables.texts[tables.types[field.type].name] + (path.empty() ? "" : "." + path);
            add_to({{CostKind::field, name}, name}, sums);
        }
    });
    run.grain = total.amounts.sum > 0 ? total.amounts.squares / total.amounts.sum : run.grain;
    run.total = total.cost(streams.traits, "");
    for (const auto& [key, own] : by_key) {
        run.costs[key] = own.first.cost(streams.traits, own.second);
    }
}

CostUnit cost_unit_of(Unit unit) {
    if (unit == Unit::time) {
        return CostUnit::seconds;
    }
    return unit == Unit::cycles ? CostUnit::cycles : CostUnit::events;
}

double noise_of_misses(const StreamTraits& traits) {
    // Bursts and windows only estimate how many accesses there were.
    if (!traits.is_complete) {
        return 1.5 * noise_of_time;
    }
    return traits.makes_up_addresses ? noise_of_counts : noise_of_traces;
}

/// What is sampled, in words that are equal for the runs that can be compared.
std::string method_of(const Profile& profile, const StreamChoice& streams) {
    if (streams.unit == Unit::time) {
        return "sampled CPU time";
    }
    if (streams.weighing.is_by_kind()) {
        return fmt::format("{}{}s sampled by {}", streams.weighing.by_latency ? "latency of " : "",
                           name_of(streams.weighing.kind), name_of(streams.source));
    }
    return profile.tables().streams[streams.streams.front()].event;
}

/// For time and for the wait. A session that has only one of them gives that for time.
void measure_samples(RunCosts& run, const Profile& profile, const CostQuestion& question, const Job& job) {
    StreamChoice streams = fittest_streams(profile, question.selection, Purpose::time);
    if (streams.traits.has_distances || (profile.tables().ending && profile.tables().ending->was_traced)) {
        throw Error("its times are those of the tracer; compare --metric misses");
    }
    const std::optional<StreamChoice> of_wait = streams_of_wait(profile, question.selection);
    if (question.metric == Metric::wait && !of_wait) {
        throw Error("it has no latencies, which only PEBS and IBS give; compare --metric time");
    }
    if (of_wait && (question.metric == Metric::wait || !streams.traits.is_timed)) {
        streams = *of_wait;
    }
    run.unit = cost_unit_of(streams.unit);
    run.method = method_of(profile, streams);
    run.method += std::ranges::any_of(profile.tables().streams, &Stream::has_kernel) ? " with the kernel's" : "";
    run.run_noise = streams.traits.sees_only_pages ? noise_of_counts : noise_of_time;
    const double scale = streams.unit == Unit::time ? to_seconds(1) : 1;
    run.grain = scale * static_cast<double>(
                            std::max<std::uint64_t>(profile.tables().streams[streams.streams.front()].period, 1));
    constexpr double for_the_rows = 0.7;
    count_rows(profile, question, streams, {.scale = scale}, run, job.part(0, for_the_rows));
    if (streams.weighing.is_wait()) {
        run.notes.emplace_back(
            timer_beside(profile, question.selection, streams)
                ? "The wait of loads leaves out stores and arithmetic; --metric time compares the CPU time."
                : "The wait of loads leaves out stores and arithmetic; --kind store compares the stores.");
    }
    bound_lost_samples(run, profile, question.selection, streams, job.part(for_the_rows, 1));
}

void measure_misses(RunCosts& run, const Profile& profile, const CostQuestion& question, const Job& job) {
    const StreamChoice streams = fittest_streams(profile, question.selection, Purpose::addresses);
    if (!streams.traits.has_distances) {
        throw Error("misses need bursts or a trace, from `record --trace` or `--reuse`");
    }
    if (question.cache.bytes == 0) {
        throw Error("the machine's caches are not known; name a size with --cache");
    }
    const MissModel model(profile, streams, {question.cache}, job.quiet());
    const ChosenCache cache{question.cache.bytes, model.caches().front().ways};
    run.unit = CostUnit::misses;
    const std::string& filter = profile.tables().streams[streams.streams.front()].filter;
    run.method = fmt::format("misses in a cache of {}, from {}{}", cache.describe(),
                             streams.traits.is_censored ? "bursts" : "a trace", filter.empty() ? "" : " of " + filter);
    run.run_noise = noise_of_misses(streams.traits);
    count_rows(profile, question, streams, {.misses = &model}, run, job);
    bound_lost_accesses(run, profile, streams);
}

void measure_heap(RunCosts& run, const Profile& profile, const CostQuestion& question, const Job& job) {
    if (profile.tables().heap.mode == HeapMode::off) {
        throw Error("its heap was not tracked");
    }
    const HeapSurvey survey(profile, question.selection, job);
    run.unit = CostUnit::bytes;
    run.method = "the heap's peak";
    run.grain = static_cast<double>(std::max<std::uint64_t>(survey.history.all.interval, 16));
    run.run_noise = noise_of_counts;
    const auto cost_of = [](const Estimate& peak, std::string label) {
        return Cost{peak.value, variance_of_interval(peak.low, peak.high), 0, std::move(label)};
    };
    run.total = cost_of(survey.history.all.peak(), "");
    for (const Id chain : survey.chains) {
        auto [key, label] = key_of_chain(profile, chain, false);
        run.costs[key].add(cost_of(survey.history.chains.at(chain).level.peak(), std::move(label)));
    }
    run.notes.emplace_back("A row adds up the peaks of its call chains, which need not come at once.");
    bound_lost_blocks(run, profile);
}

void add_curve(RunCosts& run, const Profile& profile, const CostQuestion& question, const Job& job) {
    const ReuseCurve curve = reuse_curve(profile, question.selection, job);
    for (const auto& [bytes, miss_ratio] : curve.points) {
        if (std::has_single_bit(bytes)) {
            run.costs[{CostKind::cache, "", bytes}] = {
                miss_ratio.value, variance_of_interval(miss_ratio.low, miss_ratio.high), 0, format_size(bytes)};
        }
    }
    run.method += curve.is_measured() ? ", and measured miss ratios" : ", and estimated miss ratios";
}

} // namespace

void settle_question(CostQuestion& question, const Profile& first) {
    const bool has_trace = first_stream_that(first.tables().streams, &StreamTraits::is_trace) != nullptr;
    if (!question.metric && (has_trace || question.cache.bytes != 0)) {
        question.metric = Metric::misses;
    } else if (!question.metric) {
        question.metric = streams_of_wait(first, question.selection) ? Metric::wait : Metric::time;
    }
    if (question.cache.bytes == 0 && !first.tables().caches.empty()) {
        question.cache.bytes = first.tables().caches.back().size;
    }
    // A gate must not depend on the machine.
    question.cache = with_ways_of_nearest(question.cache, {});
}

RunCosts measure_run(const Profile& profile, const std::string& name, const CostQuestion& question, const Job& job) {
    profile.session().check_chunks(job.quiet());
    const bool wants_curve = std::ranges::count(question.kinds, CostKind::cache) > 0;
    const double for_the_metric = wants_curve ? 0.5 : 1;
    const Job measuring = job.part(0, for_the_metric);
    RunCosts run{.name = name};
    if (question.metric == Metric::peak_heap) {
        measure_heap(run, profile, question, measuring);
    } else if (question.metric == Metric::misses) {
        measure_misses(run, profile, question, measuring);
    } else {
        measure_samples(run, profile, question, measuring);
    }
    if (wants_curve) {
        add_curve(run, profile, question, job.part(for_the_metric, 1));
    }
    for (std::size_t id = 1; id < profile.objects().size(); ++id) {
        if (const DataObject& object = profile.objects()[id]; object.chain != 0 && object.birth) {
            const CostKey key = key_of_chain(profile, object.chain, true).first;
            std::vector<std::uint64_t>& lines = run.allocating_lines[key.name];
            if (const auto place = std::ranges::lower_bound(lines, key.number);
                place == lines.end() || *place != key.number) {
                lines.insert(place, key.number);
            }
        }
    }
    bound_lost_parts(run, profile, question.selection);
    return run;
}

} // namespace memsample
