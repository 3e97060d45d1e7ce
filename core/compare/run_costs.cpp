#include "compare/run_costs.hpp"

#include "analysis/fields.hpp"
#include "analysis/heap_survey.hpp"
#include "analysis/heatmap.hpp"
#include "analysis/misses.hpp"
#include "analysis/reuse_curve.hpp"
#include "compare/lost_costs.hpp"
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
        const bool has_variable = !object.name.starts_with(profile.chains().place(object.chain).describe());
        return {key, has_variable && object.birth ? object.name + " of " + label : label};
    }
    // The names that are made up have an address, a thread or an inode in them.
    const std::string name = object.kind == ObjectKind::global || !object.name.starts_with('[')
                                 ? std::string(base_name(object.name))
                             : object.kind == ObjectKind::mapping ? "[unnamed mappings]"
                                                                  : fmt::format("[{}]", name_of(object.kind));
    return {{CostKind::object, name}, name};
}

/// Adds up amounts by key and by block of time.
class CostCounter {
public:
    static constexpr std::size_t blocks = 64;
    static constexpr std::size_t total = 0;

    explicit CostCounter(Range time) : time_(time), sums_(1) {}

    std::size_t index_of(std::pair<CostKey, std::string> key_and_label) {
        const auto [entry, is_new] = indices_.try_emplace(std::move(key_and_label.first), sums_.size());
        if (is_new) {
            sums_.push_back({{.label = std::move(key_and_label.second)}});
        }
        return entry->second;
    }

    std::size_t block_of(std::uint64_t elapsed) const {
        return std::min(
            static_cast<std::size_t>(ratio(elapsed - std::min(elapsed, time_.begin), time_.end - time_.begin) * blocks),
            blocks - 1);
    }

    void add(std::size_t index, std::size_t block, double amount) {
        sums_[index].cost.amount += amount;
        sums_[index].cost.variance += amount * amount;
        sums_[index].by_block[block] += amount;
    }

    void finish(RunCosts& run, bool is_count) const {
        run.grain = sums_[total].cost.amount > 0 ? sums_[total].cost.variance / sums_[total].cost.amount : run.grain;
        run.total = cost_of(sums_[total], is_count);
        for (const auto& [key, index] : indices_) {
            run.costs[key] = cost_of(sums_[index], is_count);
        }
    }

private:
    struct Sum {
        Cost cost;
        std::array<double, blocks> by_block{};
    };

    /// From successive differences, but for the largest two, which are where its phase starts and ends.
    static Cost cost_of(const Sum& sum, bool is_count) {
        std::array<double, blocks - 1> steps{};
        for (std::size_t block = 1; block < blocks; ++block) {
            steps.at(block - 1) = std::pow(sum.by_block.at(block) - sum.by_block.at(block - 1), 2) / 2;
        }
        std::ranges::sort(steps);
        return {sum.cost.amount, is_count ? 0 : sum.cost.variance,
                is_count ? 0 : std::accumulate(steps.begin(), steps.end() - 2, 0.0), sum.cost.label};
    }

    Range time_;
    std::vector<Sum> sums_;
    std::map<CostKey, std::size_t> indices_;
};

/// Gives each sample's amount to the total, and to its object, function and field.
template <class AmountOf>
void count_samples(const Profile& profile, const CostQuestion& question, const StreamChoice& streams, FieldSet fields,
                   RunCosts& run, const Job& job, AmountOf amount_of) {
    const Tables& tables = profile.tables();
    const auto asks = [&](CostKind kind) { return std::ranges::count(question.kinds, kind) > 0; };
    const bool asks_objects = asks(CostKind::object);
    const bool asks_functions = asks(CostKind::function);
    CostCounter counter(selected_time(profile, question.selection));
    std::vector<std::size_t> of_site(tables.sites.size());
    std::vector<std::size_t> of_object(profile.objects().size());
    std::map<std::pair<Id, std::uint64_t>, std::size_t> of_field;
    const std::optional<SampleTyper> typer =
        asks(CostKind::field) ? std::make_optional<SampleTyper>(profile, streams, question.selection, job)
                              : std::nullopt;
    fields |= {Field::time, Field::weight};
    for (Cursor cursor(profile, question.selection, streams, {fields, true}, job);
         const Batch* batch = cursor.next();) {
        for (std::size_t row = 0; row < batch->size; ++row) {
            const double amount = amount_of(*batch, row);
            if (amount == 0) {
                continue;
            }
            const std::size_t block = counter.block_of(profile.elapsed((*batch)[Field::time][row]));
            const auto add_to = [&](std::size_t& index, auto make_key) {
                index = index != 0 ? index : counter.index_of(make_key());
                counter.add(index, block, amount);
            };
            counter.add(CostCounter::total, block, amount);
            if (const std::uint64_t site = (*batch)[Field::site][row]; asks_functions) {
                add_to(of_site[site], [&] {
                    const std::string name = lasting_name(place_of(tables, site));
                    return std::pair(CostKey{CostKind::function, name}, name);
                });
            }
            if (const std::uint64_t object = batch->objects[row]; asks_objects && object != 0) {
                add_to(of_object[object], [&] { return key_of_object(profile, profile.objects()[object]); });
            }
            if (const TypedAccess access = typer ? typer->type_of(*batch, row) : TypedAccess{}; access.type != 0) {
                std::string path;
                field_at(tables, access.type, access.offset, &path);
                const std::string name =
                    tables.texts[tables.types[access.type].name] + (path.empty() ? "" : "." + path);
                add_to(of_field[{access.type, std::hash<std::string>()(path)}], [&] {
                    return std::pair(CostKey{CostKind::field, name}, name);
                });
            }
        }
    }
    counter.finish(run, streams.is_complete());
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
    if (is_exact(streams.source) || (profile.tables().ending && profile.tables().ending->was_traced)) {
        throw Error("its times are those of the tracer; compare --metric misses");
    }
    const std::optional<StreamChoice> of_wait = streams_of_wait(profile, question.selection);
    if (question.metric == Metric::wait && !of_wait) {
        throw Error("it has no latencies, which only PEBS and IBS give; compare --metric time");
    }
    if (of_wait && (question.metric == Metric::wait || streams.source != Source::timer)) {
        streams = *of_wait;
    }
    run.unit = streams.unit == Unit::time     ? CostUnit::seconds
               : streams.unit == Unit::cycles ? CostUnit::cycles
                                              : CostUnit::events;
    run.method = method_of(profile, streams);
    run.method += std::ranges::any_of(profile.tables().streams, &Stream::has_kernel) ? " with the kernel's" : "";
    run.run_noise = streams.source == Source::faults ? noise_of_counts : noise_of_time;
    const double scale = streams.unit == Unit::time ? to_seconds(1) : 1;
    run.grain = scale * static_cast<double>(
                            std::max<std::uint64_t>(profile.tables().streams[streams.streams.front()].period, 1));
    count_samples(profile, question, streams, {}, run, job, [&](const Batch& batch, std::size_t row) {
        return static_cast<double>(batch[Field::weight][row]) * scale;
    });
    if (streams.weighing.is_wait()) {
        run.notes.emplace_back(
            timer_beside(profile, question.selection, streams)
                ? "The wait of loads leaves out stores and arithmetic; --metric time compares the CPU time."
                : "The wait of loads leaves out stores and arithmetic; --kind store compares the stores.");
    }
    bound_lost_samples(run, profile, question.selection, streams, job);
}

void measure_misses(RunCosts& run, const Profile& profile, const CostQuestion& question, const Job& job) {
    const StreamChoice streams = fittest_streams(profile, question.selection, Purpose::addresses);
    if (!is_exact(streams.source)) {
        throw Error("misses need bursts or a trace, from `record --trace` or `--reuse`");
    }
    if (question.cache_bytes == 0) {
        throw Error("the machine's caches are not known; name a size with --cache");
    }
    run.unit = CostUnit::misses;
    const std::string& filter = profile.tables().streams[streams.streams.front()].filter;
    run.method =
        fmt::format("misses in a cache of {}, from {}{}", format_size(question.cache_bytes),
                    streams.source == Source::bursts ? "bursts" : "a trace", filter.empty() ? "" : " of " + filter);
    // Bursts and windows only estimate how many accesses there were.
    run.run_noise = !streams.is_complete()                        ? 1.5 * noise_of_time
                    : streams.reduction == Reduction::approximate ? noise_of_counts
                                                                  : noise_of_traces;
    const MissModel model(profile, streams, question.cache_bytes, job);
    count_samples(
        profile, question, streams, {Field::distance, Field::age}, run, job, [&](const Batch& batch, std::size_t row) {
            MissTally tally;
            model.add(tally, static_cast<Id>(batch[Field::site][row]), Distance::unpack(batch[Field::distance][row]),
                      batch[Field::age][row], static_cast<double>(batch[Field::weight][row]));
            return tally.misses(0);
        });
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

void Cost::add(const Cost& other) {
    amount += other.amount;
    variance += other.variance;
    block_variance += other.block_variance;
    label = other.label.empty() ? label : other.label;
}

void settle_question(CostQuestion& question, const Profile& first) {
    const bool has_trace = std::ranges::count(first.tables().streams, Source::trace, &Stream::source) > 0;
    if (!question.metric && (has_trace || question.cache_bytes != 0)) {
        question.metric = Metric::misses;
    } else if (!question.metric) {
        question.metric = streams_of_wait(first, question.selection) ? Metric::wait : Metric::time;
    }
    if (question.cache_bytes == 0 && !first.tables().caches.empty()) {
        question.cache_bytes = first.tables().caches.back().size;
    }
}

RunCosts measure_run(const Profile& profile, const std::string& name, const CostQuestion& question, const Job& job) {
    check_chunks(profile.session(), job);
    RunCosts run{.name = name};
    if (question.metric == Metric::peak_heap) {
        measure_heap(run, profile, question, job);
    } else if (question.metric == Metric::misses) {
        measure_misses(run, profile, question, job);
    } else {
        measure_samples(run, profile, question, job);
    }
    if (std::ranges::count(question.kinds, CostKind::cache) > 0) {
        add_curve(run, profile, question, job);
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
