#include "sources/hardware.hpp"
#include "sources/libpfm.hpp"
#include "sources/software.hpp"

namespace memsample {
namespace {

constexpr std::uint32_t default_min_latency = 30;
constexpr std::uint64_t load_latency_event = 0x01cd;

struct PreciseEvent {
    const Pmu* pmu;
    std::string name;
    EventConfig config;
    AccessKind kind = AccessKind::unknown; ///< unknown for an event that the user named
};

std::optional<EventConfig> first_known_to_libpfm(std::initializer_list<const char*> names) {
    for (const char* const name : names) {
        if (const auto config = encode_with_libpfm(name)) {
            return config;
        }
    }
    return std::nullopt;
}

void add_memory_events(const Pmu& pmu, std::uint32_t min_latency, std::vector<PreciseEvent>& events) {
    const bool has_aliases = pmu.has_event("mem-loads") || pmu.has_event("mem-stores");
    std::optional<EventConfig> loads;
    std::optional<EventConfig> stores;
    if (has_aliases) {
        loads = pmu.has_event("mem-loads") ? std::optional(pmu.encode("mem-loads")) : std::nullopt;
        stores = pmu.has_event("mem-stores") ? std::optional(pmu.encode("mem-stores")) : std::nullopt;
    } else if (pmu.name() == "cpu") {
        loads = first_known_to_libpfm({"MEM_TRANS_RETIRED:LOAD_LATENCY:ldlat=3",
                                       "MEM_TRANS_RETIRED:LATENCY_ABOVE_THRESHOLD:ldlat=3",
                                       "MEM_INST_RETIRED:LATENCY_ABOVE_THRESHOLD:ldlat=3"});
        stores = first_known_to_libpfm(
            {"MEM_TRANS_RETIRED:PRECISE_STORE", "MEM_INST_RETIRED:ALL_STORES", "MEM_UOPS_RETIRED:ALL_STORES"});
    }
    if (loads) {
        // In place of the alias's own threshold, not on top of it.
        (*loads)[1] = min_latency;
        events.push_back({&pmu, pmu.name() + "/mem-loads/", *loads, AccessKind::load});
    }
    if (stores) {
        events.push_back({&pmu, pmu.name() + "/mem-stores/", *stores, AccessKind::store});
    }
}

/// Drops modifiers such as `:pp` and `/upp`: every event here is precise, and of user space.
std::string without_modifiers(std::string name) {
    const std::size_t last = name.find_last_of(":/");
    const std::string_view tail = std::string_view(name).substr(last + 1);
    if (last != std::string::npos &&
        (tail.find_first_not_of("upP") == std::string_view::npos || tail.starts_with("precise"))) {
        name.resize(last);
        return name.find('/') == std::string::npos ? without_modifiers(name) : name;
    }
    return name;
}

/// Takes `PMU/TERMS/`, a sysfs alias, `rHEX`, or a name that libpfm4 knows.
void add_named_event(const std::vector<Pmu>& pmus, const std::string& text, std::vector<PreciseEvent>& events) {
    const std::string name = without_modifiers(std::string(trim(text)));
    const std::vector<std::string> parts = split(name, '/');
    const std::size_t before = events.size();
    for (const Pmu& pmu : pmus) {
        std::optional<EventConfig> config;
        if (parts.size() > 1) {
            config = parts[0] == pmu.name() ? std::optional(pmu.encode(parts[1])) : std::nullopt;
        } else if (pmu.has_event(name)) {
            config = pmu.encode(name);
        } else if (const auto raw = name.starts_with('r') ? to_number(name.substr(1), 16) : std::nullopt) {
            config = {*raw};
        } else if (pmu.name() == "cpu") {
            config = encode_with_libpfm(name);
        }
        if (config) {
            events.push_back({&pmu, name + (parts.size() > 1 ? "/" : ""), *config});
        }
    }
    if (events.size() == before) {
        throw Error("-e: neither sysfs nor libpfm4 knows the event '{}' on this CPU; give its code, as in "
                    "{}/event=0xd1,umask=0x20/",
                    text, pmus.front().name());
    }
}

/// A period at which even a program that does nothing else stays near `frequency`.
std::uint64_t budgeted_period(const PreciseEvent& event, double frequency) {
    // Loads are timed one at a time, and only slow ones count; every store counts.
    constexpr double cycles_per_second = 3e9;
    constexpr double most_stores_per_second = 1e9;
    const double most_per_second =
        event.kind == AccessKind::load
            ? cycles_per_second / (10 * static_cast<double>(std::max<std::uint64_t>(event.config[1], 3)))
            : most_stores_per_second;
    constexpr std::uint64_t least = 101;
    return std::max(static_cast<std::uint64_t>(most_per_second / frequency) | 1, least);
}

/// Only a companion that must be running; its count is of no use.
PlannedEvent aux_leader_for(const PlannedEvent& load, const Pmu& pmu) {
    PlannedEvent leader{load.attr, load.cpus};
    leader.attr.config = pmu.encode("mem-loads-aux")[0];
    leader.attr.config1 = 0;
    leader.attr.precise_ip = 0;
    leader.attr.freq = 0;
    leader.attr.sample_period = 0;
    return leader;
}

} // namespace

SourcePlan plan_pebs(const SystemRoot& root, const SamplingOptions& options, const KernelFacts& facts) {
    const std::vector<int> cpus = cpus_to_sample(options, root);
    std::vector<Pmu> pmus;
    for (const char* const name : {"cpu", "cpu_core", "cpu_atom"}) {
        if (const auto pmu = Pmu::find(root, name);
            pmu && pmu->capability("max_precise") != 0 && !pmu->cpus_among(cpus).empty()) {
            pmus.push_back(*pmu);
        }
    }
    std::vector<PreciseEvent> events;
    for (const Pmu& pmu : options.events.empty() ? std::span(pmus) : std::span<Pmu>()) {
        add_memory_events(pmu, options.min_latency != 0 ? options.min_latency : default_min_latency, events);
    }
    for (const std::string& name : pmus.empty() ? std::span<const std::string>() : std::span(options.events)) {
        add_named_event(pmus, name, events);
    }
    if (events.empty()) {
        throw Unavailable("{}", why_missing("PEBS events for loads or stores", root));
    }
    check_frequency(options.frequency, root);

    // The hardware can buffer many samples for one interrupt, but only at a fixed period, without
    // call chains, and on perf's own clock.
    const bool can_fix_period = options.period != 0 || (options.frequency == 0 && options.events.empty());
    const bool multi_record = can_fix_period && options.call_graph == CallChains::none && facts.can_convert_clock();
    constexpr std::uint64_t buffered_sample_cost = microsecond;
    const std::uint64_t cost = multi_record ? buffered_sample_cost : facts.interrupt_cost();
    const auto events_per_cpu = static_cast<double>(std::ranges::count(events, events.front().pmu, &PreciseEvent::pmu));
    const double frequency = options.frequency != 0
                                 ? static_cast<double>(options.frequency)
                                 : std::max(budgeted_frequency(cost, options.budget, root) / events_per_cpu, 1.0);

    SourcePlan plan{
        Source::pebs, {}, options.period != 0 ? static_cast<double>(max_frequency(root)) : frequency * events_per_cpu};
    for (Id id = 0; const PreciseEvent& event : events) {
        perf_event_attr attr = memory_attr(*event.pmu, event.config, root, options);
        // 3 would tie the event to a counter that Golden Cove's load event can't use.
        attr.precise_ip = event.pmu->capability("max_precise") == 1 ? 1 : 2;
        attr.exclude_guest = 1;
        attr.use_clockid = multi_record ? 0 : 1;
        attr.clockid = multi_record ? 0 : attr.clockid;
        const std::uint64_t period = options.period != 0 ? options.period
                                     : multi_record      ? budgeted_period(event, frequency)
                                                         : 0;
        attr.freq = period == 0 ? 1 : 0;
        attr.sample_period = period != 0 ? period : static_cast<std::uint64_t>(frequency);
        ++id;
        PlannedEvent planned{attr,
                             event.pmu->cpus_among(cpus),
                             {.stream = id, .source = Source::pebs, .kind = event.kind, .has_x86_registers = true},
                             {id, Source::pebs, event.kind != AccessKind::unknown ? Unit::accesses : Unit::events,
                              event.name, period, period == 0 ? attr.sample_freq : 0, cost,
                              event.kind == AccessKind::load ? static_cast<std::uint32_t>(event.config[1]) : 0}};
        if ((event.config[0] & 0xffff) == load_latency_event && event.pmu->has_event("mem-loads-aux")) {
            plan.events.push_back(aux_leader_for(planned, *event.pmu));
            planned.joins_previous = true;
        }
        plan.events.push_back(std::move(planned));
        if (event.pmu == events.front().pmu) {
            const std::string what = event.kind != AccessKind::unknown ? name_of(event.kind) + "s" : event.name;
            plan.rate +=
                (plan.rate.empty() ? "" : " and ") + (period != 0 ? fmt::format("one in {} {}", period, what)
                                                                  : fmt::format("{} at {} Hz", what, attr.sample_freq));
        }
    }
    return plan;
}

} // namespace memsample
