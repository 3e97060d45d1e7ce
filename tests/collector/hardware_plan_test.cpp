#include "collector/fake_machine.hpp"
#include "os/machine.hpp"
#include "sources/choice.hpp"
#include "sources/event_set.hpp"
#include "sources/hardware.hpp"

#include <gmock/gmock.h>

namespace memsample::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::uint64_t interrupt_cost = 3 * microsecond;
/// These leave it to the kernel's version whether IBS follows tasks.
const KernelFacts facts{[] { return interrupt_cost; }, [](const perf_event_attr&) { return std::optional<bool>(); }};

/// The fields of each of the PMU's events that differ from machine to machine.
std::vector<std::string> described(const SourcePlan& plan) {
    std::vector<std::string> lines;
    EXPECT_EQ(plan.events.back().role.source, Source::timer);
    for (const PlannedEvent& event : std::span(plan.events).first(plan.events.size() - 1)) {
        std::string cpus;
        for (const int cpu : event.cpus) {
            cpus += std::to_string(cpu);
        }
        lines.push_back(fmt::format("{}type {} config {:#x} config1 {} precise {} cpus {}",
                                    event.joins_previous ? "+ " : "", event.attr.type, event.attr.config,
                                    event.attr.config1, std::uint64_t{event.attr.precise_ip}, cpus));
    }
    return lines;
}

void open_plan(FakeMachine& machine, const SourcePlan& plan) {
    const Host host = machine.host();
    const EventSet events(host, plan, ::getpid(), EventSet::Start::at_exec);
}

struct IntelRow {
    std::string name;
    std::string pmu;
    IntelCore core;
    std::vector<std::string> expected;
};

class IntelTable : public testing::TestWithParam<IntelRow> {};

TEST_P(IntelTable, PlansTheKernelsEventsAndTheKernelTakesThem) {
    FakeMachine machine;
    machine.add_intel_pmu(GetParam().pmu, 4, GetParam().core);
    for (const SamplingOptions& options :
         {SamplingOptions{}, {.frequency = 500}, {.call_graph = CallChains::dwarf}, {.budget = 1}}) {
        const SourcePlan plan = plan_pebs(machine.host().root, options, facts);
        EXPECT_EQ(described(plan), GetParam().expected);
        EXPECT_NO_THROW(open_plan(machine, plan));
    }
}

std::string loads(const char* config) {
    return fmt::format("type 4 config {} config1 30 precise 2 cpus 0123", config);
}

std::string stores(const char* config) {
    return fmt::format("type 4 config {} config1 0 precise 2 cpus 0123", config);
}

const std::string aux = "type 4 config 0x8203 config1 0 precise 0 cpus 0123";

INSTANTIATE_TEST_SUITE_P(
    , IntelTable,
    testing::Values(
        IntelRow{"NehalemWestmere", "cpu", {0x100b, 0, false, 32}, {loads("0x100b")}},
        IntelRow{"SandyIvyBridge", "cpu", {0x1cd, 0x2cd}, {loads("0x1cd"), stores("0x2cd")}},
        IntelRow{"HaswellToCascadeLake", "cpu", {0x1cd, 0x82d0, false, 32}, {loads("0x1cd"), stores("0x82d0")}},
        IntelRow{"IceTigerLake", "cpu", {0x1cd, 0x82d0}, {loads("0x1cd"), stores("0x82d0")}},
        IntelRow{"SapphireEmeraldRapids", "cpu", {0x1cd, 0x2cd, true}, {aux, "+ " + loads("0x1cd"), stores("0x2cd")}},
        IntelRow{"GraniteRapids", "cpu", {0x1cd, 0x2cd}, {loads("0x1cd"), stores("0x2cd")}},
        IntelRow{"AlderRaptorLake", "cpu_core", {0x1cd, 0x2cd, true}, {aux, "+ " + loads("0x1cd"), stores("0x2cd")}},
        IntelRow{"MeteorLunarArrowLake", "cpu_core", {0x1cd, 0x2cd}, {loads("0x1cd"), stores("0x2cd")}},
        IntelRow{"EfficientCoresOnly", "cpu", {0x5d0, 0x6d0}, {loads("0x5d0"), stores("0x6d0")}}),
    [](const auto& test) { return test.param.name; });

class HardwarePlan : public testing::Test {
protected:
    void add_alder_lake() {
        machine.add_intel_pmu("cpu_core", 4, {0x1cd, 0x2cd, true}, "0-1");
        machine.add_intel_pmu("cpu_atom", 10, {0x5d0, 0x6d0}, "2-3");
    }
    SourcePlan pebs(const SamplingOptions& options = {}) { return plan_pebs(machine.host().root, options, facts); }
    SourcePlan ibs(const SamplingOptions& options = {}) { return plan_ibs(machine.host().root, options, facts); }
    std::string refusal_of(const SourcePlan& plan) {
        try {
            open_plan(machine, plan);
        } catch (const Unavailable& refusal) {
            return refusal.what();
        }
        return "";
    }

    FakeMachine machine;
};

TEST_F(HardwarePlan, EachHalfOfAHybridGetsItsOwnEvents) {
    add_alder_lake();
    EXPECT_THAT(described(pebs({.min_latency = 64})), ElementsAre("type 4 config 0x8203 config1 0 precise 0 cpus 01",
                                                                  "+ type 4 config 0x1cd config1 64 precise 2 cpus 01",
                                                                  "type 4 config 0x2cd config1 0 precise 2 cpus 01",
                                                                  "type 10 config 0x5d0 config1 64 precise 2 cpus 23",
                                                                  "type 10 config 0x6d0 config1 0 precise 2 cpus 23"));
    EXPECT_EQ(refusal_of(pebs()), "");
}

TEST_F(HardwarePlan, OnlyCpusThatAreOnlineAndChosenArePlanned) {
    add_alder_lake();
    EXPECT_THAT(described(pebs({.cpus = {0}})),
                testing::AllOf(testing::SizeIs(3), testing::Each(testing::EndsWith("cpus 0"))));
    machine.set("sys/devices/system/cpu/online", "0,2-3");
    EXPECT_THAT(
        described(pebs()),
        testing::AllOf(testing::Contains(testing::EndsWith("cpus 0")), testing::Contains(testing::EndsWith("cpus 23")),
                       testing::Each(testing::AnyOf(testing::EndsWith("cpus 0"), testing::EndsWith("cpus 23")))));
    EXPECT_EQ(refusal_of(pebs()), "");
    machine.set("sys/bus/event_source/devices/cpu_atom/cpus", "");
    EXPECT_EQ(described(pebs()).size(), 3U);
}

TEST_F(HardwarePlan, TheFakeKernelRefusesWhatTheRealOneDoes) {
    add_alder_lake();
    SourcePlan no_aux = pebs();
    no_aux.events[1].joins_previous = false;
    EXPECT_THAT(refusal_of(no_aux), HasSubstr("mem-loads-aux"));
    SourcePlan too_precise = pebs();
    too_precise.events[1].attr.precise_ip = 3;
    EXPECT_THAT(refusal_of(too_precise), HasSubstr("Invalid argument"));
    SourcePlan wrong_core = pebs();
    wrong_core.events[3].cpus = {0};
    EXPECT_THAT(refusal_of(wrong_core), HasSubstr("no PMU takes"));
    machine.add_intel_pmu("cpu_core", 4, {0x1cd, 0x2cd, true, 32}, "0-1");
    EXPECT_THAT(refusal_of(pebs({.period = 10})), HasSubstr("-c 32"));
}

TEST_F(HardwarePlan, EveryCorePmuThatSysfsListsIsPlanned) {
    machine.add_intel_pmu("cpu_core", 4, {0x1cd, 0x2cd}, "0");
    machine.add_intel_pmu("cpu_atom", 10, {0x5d0, 0x6d0}, "1-2");
    machine.add_intel_pmu("cpu_lowpower", 12, {0x5d0, 0x6d0}, "3");
    machine.set("sys/bus/event_source/devices/uncore_imc_0/type", "20");
    machine.set("sys/bus/event_source/devices/uncore_imc_0/cpumask", "0");
    machine.set("sys/bus/event_source/devices/uncore_imc_0/events/mem-loads", "event=1");
    EXPECT_THAT(described(pebs()), ElementsAre("type 4 config 0x1cd config1 30 precise 2 cpus 0",
                                               "type 4 config 0x2cd config1 0 precise 2 cpus 0",
                                               "type 10 config 0x5d0 config1 30 precise 2 cpus 12",
                                               "type 10 config 0x6d0 config1 0 precise 2 cpus 12",
                                               "type 12 config 0x5d0 config1 30 precise 2 cpus 3",
                                               "type 12 config 0x6d0 config1 0 precise 2 cpus 3"));
    EXPECT_EQ(refusal_of(pebs()), "");
}

TEST_F(HardwarePlan, EverySampleHasItsOwnInterruptOnTheSessionsClock) {
    add_alder_lake();
    // The kernel buffers PEBS only for an event on perf's own clock.
    for (const SamplingOptions& options : {SamplingOptions{}, {.period = 1000}, {.frequency = 1000}}) {
        const SourcePlan plan = pebs(options);
        ASSERT_EQ(plan.source, Source::pebs);
        ASSERT_FALSE(described(plan).empty());
        for (const PlannedEvent& event : plan.events) {
            EXPECT_TRUE(event.attr.use_clockid == 1 && event.attr.clockid == CLOCK_MONOTONIC);
            if (event.role.source == Source::pebs) {
                EXPECT_EQ(event.attr.freq == 1, options.period == 0);
            }
        }
    }
}

/// The samples a second that a busy thread draws on one CPU, from all events together.
double rate_on(const SourcePlan& plan, int cpu) {
    double rate = 0;
    for (const PlannedEvent& event : plan.events) {
        if (event.stream.id != 0 && std::ranges::count(event.cpus, cpu) > 0) {
            EXPECT_TRUE(event.attr.freq == 1 || event.role.source == Source::timer);
            rate += event.attr.freq == 1 ? static_cast<double>(event.attr.sample_freq)
                                         : ratio(second, event.attr.sample_period);
        }
    }
    EXPECT_GT(rate, 0);
    return rate;
}

TEST_F(HardwarePlan, TheHardwareAndTheTimerShareOneBudget) {
    // The first kind of core has fewer events than the second.
    machine.add_intel_pmu("cpu_core", 4, {0x1cd, 0}, "0-1");
    machine.add_intel_pmu("cpu_atom", 10, {0x5d0, 0x6d0}, "2-3");
    machine.add_ibs();
    for (const double budget : {0.001, 0.01, 0.03}) {
        for (const SourcePlan& plan : {pebs({.budget = budget}), ibs({.budget = budget})}) {
            const auto cost_on = [&](int cpu) { return rate_on(plan, cpu) * to_seconds(interrupt_cost); };
            EXPECT_LE(cost_on(0), budget);
            EXPECT_LE(cost_on(2), budget);
            EXPECT_GE(cost_on(2), 0.75 * budget);
        }
    }
    // A rate that the user sets is the hardware's, and the timer adds no more than its usual part.
    EXPECT_EQ(pebs({.frequency = 20'000}).events.front().attr.sample_freq, 20'000U);
    EXPECT_EQ(pebs({.frequency = 20'000}).events.back().attr.sample_period, pebs().events.back().attr.sample_period);
    EXPECT_NEAR(rate_on(ibs({.frequency = 100}), 0), 200, 1);
}

TEST_F(HardwarePlan, AnOldKernelGetsOnlyWhatItKnows) {
    machine.set_kernel("4.18.0-553.el8");
    machine.add_intel_pmu("cpu", 4, {0x1cd, 0x82d0});
    EXPECT_NE(pebs().events[0].attr.sample_type & PERF_SAMPLE_WEIGHT, 0U);
    EXPECT_EQ(refusal_of(pebs()), "");
}

TEST_F(HardwarePlan, LibpfmCoversAKernelWithNoAliasesAndNamedEvents) {
    if (!is_x86_64) {
        GTEST_SKIP() << "libpfm4 has Intel's tables only on x86";
    }
    machine.set("sys/bus/event_source/devices/cpu/type", "4");
    // libpfm4 never forgets a table, so each gets a process of its own.
    const auto expect_plan = [&](const char* table, const SamplingOptions& options,
                                 const std::vector<std::string>& expected) {
        const auto print_plan = [&] {
            ::setenv("LIBPFM_FORCE_PMU", table, 1);
            std::cerr << join(described(pebs(options)), ";");
            ::_exit(0);
        };
        EXPECT_EXIT(print_plan(), testing::ExitedWithCode(0), testing::Eq(join(expected, ";"))) << table;
    };
    expect_plan("nhm", {}, {loads("0x100b")});
    expect_plan("ivb", {}, {loads("0x1cd"), stores("0x2cd")});
    expect_plan("hsw", {}, {loads("0x1cd"), stores("0x82d0")});
    expect_plan("skl", {}, {loads("0x1cd"), stores("0x82d0")});
    expect_plan("skl", {.events = {"MEM_LOAD_RETIRED:L3_MISS:precise=2", "mem_load_retired.l2_miss:pp"}},
                {stores("0x20d1"), stores("0x10d1")});
    EXPECT_THAT([&] { pebs({.events = {"NO_SUCH_EVENT"}}); },
                testing::ThrowsMessage<Error>(HasSubstr("NO_SUCH_EVENT")));
}

TEST_F(HardwarePlan, EventsCanBeNamedAsPerfNamesThem) {
    machine.add_intel_pmu("cpu", 4, {0x1cd, 0x2cd, true});
    EXPECT_THAT(described(pebs({.events = {"cpu/event=0xd1,umask=0x20/upp", "r10d1:p", "cpu/mem-loads,ldlat=30/"}})),
                ElementsAre(stores("0x20d1"), stores("0x10d1"), aux, "+ " + loads("0x1cd")));
    std::vector<AccessKind> kinds;
    for (const PlannedEvent& event :
         pebs({.events = {"r20d1", "r42d0", "r11d0", "r83d0", "mem-stores", "r00c4"}}).events) {
        kinds.push_back(event.role.kind);
    }
    using enum AccessKind;
    EXPECT_THAT(kinds, ElementsAre(load, store, load, unknown, store, unknown, unknown));
    EXPECT_THAT([&] { pebs({.events = {"cpu/umask=0x100/"}}); },
                testing::ThrowsMessage<Error>(HasSubstr("does not fit")));
}

TEST_F(HardwarePlan, IbsBeforeLinux62SamplesWholeCpus) {
    machine.set_kernel("6.1.0-18-amd64");
    machine.add_ibs();
    const PlannedEvent event = ibs().events.at(0);
    EXPECT_THAT(described(ibs()), ElementsAre("type 11 config 0x80000 config1 0 precise 0 cpus 0123"));
    EXPECT_TRUE(event.role.samples_whole_cpu);
    EXPECT_EQ(event.attr.inherit + event.attr.exclude_kernel + event.attr.exclude_hv + event.attr.exclude_guest +
                  event.attr.config2,
              0U);
    EXPECT_THAT(refusal_of(ibs()), HasSubstr("perf_event_paranoid is 2, and this needs 0"));
    machine.set_paranoid(0);
    EXPECT_EQ(refusal_of(ibs()), "");
}

TEST_F(HardwarePlan, IbsIsTriedForOneTaskWhateverTheKernelsVersion) {
    machine.add_ibs();
    machine.samples.assign(20, {.address = 0x1000'0000, .data_source = 0x1a'2908'1042});
    const auto samples_whole_cpus = [&] { return plan_source(Source::ibs, machine.host(), {}).samples_whole_cpus(); };
    machine.set_kernel("5.14.0-427.el9");
    machine.ibs_follows_tasks = true;
    machine.set_paranoid(1);
    EXPECT_FALSE(samples_whole_cpus());

    machine.set_kernel("6.4.0");
    machine.ibs_follows_tasks = false;
    machine.set_paranoid(0);
    EXPECT_TRUE(samples_whole_cpus());
}

TEST_F(HardwarePlan, IbsBeforeLinux614CannotLeaveOutTheKernel) {
    machine.add_ibs();
    const PlannedEvent event = ibs().events.at(0);
    EXPECT_FALSE(event.role.samples_whole_cpu);
    EXPECT_EQ(event.attr.exclude_kernel + event.attr.exclude_hv + event.attr.exclude_guest + event.attr.config2, 0U);
    EXPECT_THAT(refusal_of(ibs()), testing::AllOf(HasSubstr("perf_event_paranoid=1"), HasSubstr("CAP_PERFMON")));
    machine.set_paranoid(1);
    EXPECT_EQ(ibs({.period = 1000}).events[0].attr.sample_period, 992U);
    EXPECT_EQ(refusal_of(ibs({.period = 1000})), "");
}

TEST_F(HardwarePlan, IbsFromLinux614WorksForAnOrdinaryUser) {
    machine.set_kernel("6.15.2");
    machine.add_ibs(true);
    const PlannedEvent event = ibs({.period = 1, .min_latency = 256}).events.at(0);
    EXPECT_EQ(
        std::tuple(event.attr.config2, event.attr.config1, event.attr.sample_period, event.attr.exclude_kernel == 1),
        std::tuple(1, 256, 144, true));
    EXPECT_EQ(ibs({.min_latency = 50}).events[0].attr.config1, 0U);
    EXPECT_EQ(refusal_of(ibs({.period = 1, .call_graph = CallChains::dwarf, .min_latency = 256})), "");
}

TEST_F(HardwarePlan, RingsShrinkToTheLockedMemoryThatIsLeft) {
    add_alder_lake();
    machine.most_ring_bytes = 64 * kib;
    EXPECT_EQ(refusal_of(pebs()), "");
    machine.most_ring_bytes = 0;
    EXPECT_THAT(refusal_of(pebs()), HasSubstr("ulimit -l"));

    // Four recorders, each with its control page, fit the kernel's default of 516 KiB a CPU.
    const SystemRoot root = machine.host().root;
    EXPECT_LE(4 * (ring_bytes_for(1e9, 200, 4, root, 64 * kib) + page_size()), 516 * kib);
    EXPECT_GT(ring_bytes_for(1e7, 200, 4, root, 64 * mib), ring_bytes_for(1e5, 200, 4, root, 64 * mib));
}

TEST_F(HardwarePlan, ANumaNodeMayHaveNoCpus) {
    for (int cpu = 0; cpu < 4; ++cpu) {
        const std::string folder = fmt::format("sys/devices/system/cpu/cpu{}/", cpu);
        const std::string own = fmt::format("{:x}", 1 << cpu);
        for (const auto& [file, text] : std::map<std::string, std::string>{{"topology/core_cpus", own},
                                                                           {"topology/package_cpus", "f"},
                                                                           {"topology/core_id", std::to_string(cpu)},
                                                                           {"topology/physical_package_id", "0"},
                                                                           {"cache/index0/level", "1"},
                                                                           {"cache/index0/type", "Data"},
                                                                           {"cache/index0/size", "48K"},
                                                                           {"cache/index0/shared_cpu_map", own}}) {
            machine.set(folder + file, text);
        }
    }
    for (const int node : {0, 1}) {
        const std::string folder = fmt::format("sys/devices/system/node/node{}/", node);
        machine.set(folder + "cpumap", node == 0 ? "f" : "0");
        machine.set(folder + "cpulist", node == 0 ? "0-3" : "");
        machine.set(folder + "meminfo", fmt::format("Node {} MemTotal: 1048576 kB", node));
    }
    const Topology topology = read_topology(machine.host().root);
    ASSERT_EQ(topology.nodes.size(), 2U);
    EXPECT_EQ(topology.nodes[0].cpus + "|" + topology.nodes[1].cpus, "0-3|");
    EXPECT_EQ(topology.nodes[1].bytes, 1024 * mib);
    EXPECT_EQ(topology.caches.at(0).size, 48 * kib);
}

} // namespace
} // namespace memsample::test
