#include "collector/fake_recording.hpp"
#include "doctor/doctor.hpp"
#include "os/clock.hpp"
#include "scan/scan.hpp"
#include "sources/choice.hpp"
#include "support/recordings.hpp"
#include "support/view_json.hpp"

#include <gmock/gmock.h>

namespace memsample::test {
namespace {

using testing::HasSubstr;

// Data sources that Alder Lake, Broadwell and Zen processors have been seen to give.
constexpr std::uint64_t l1_load = 0x102'6810'0142;
constexpr std::uint64_t l3_load = 0x106'6810'0842;
constexpr std::uint64_t missed_store = 0x1e'0508'0184;
constexpr std::uint64_t ibs_ram_load = 0x1a'2908'1042;
constexpr std::uint64_t ibs_store = 0x1e'2908'0024;
constexpr std::uint64_t ibs_other = 0x1e'0508'0021;
constexpr std::uint64_t mapped = 0x1000'0000;

/// The whole of `record`, over a fake kernel.
class HardwareRecord : public testing::Test, public RecordListener {
protected:
    void SetUp() override {
        if (!is_x86_64) {
            GTEST_SKIP() << "PEBS and IBS are x86's";
        }
        machine.most_ring_bytes = 16 * kib;
    }
    void started(const std::string& text) override { explanation = text; }

    std::unique_ptr<Profile> record_fed(const SamplingOptions& sampling = {}) {
        return test::record_fed(machine, path, sampling, *this);
    }

    std::string refusal(const SamplingOptions& sampling) {
        try {
            record({{"touch", folder / "ran"}, path, sampling}, machine.host(), *this);
        } catch (const Unavailable& error) {
            EXPECT_TRUE(fs::is_empty(folder.path())) << "the program ran, or a file was left";
            return error.what();
        }
        return "";
    }

    static std::map<std::string, std::uint64_t> samples_by_level(const Profile& profile,
                                                                 const Selection& selection = {}) {
        const Table table = levels_view(profile, {selection}, {}).table;
        std::map<std::string, std::uint64_t> counts;
        for (std::size_t row = 0; row < table.rows.size(); ++row) {
            counts[std::get<std::string>(table.at(row, "level"))] = std::get<std::uint64_t>(table.at(row, "samples"));
        }
        return counts;
    }

    FakeMachine machine;
    TempDir folder;
    std::string path = folder / "s.msample";
    std::string explanation;
};

TEST_F(HardwareRecord, PebsOnAHybridKeepsEverySampleAcrossManyWraps) {
    machine.add_intel_pmu("cpu_core", 4, {0x1cd, 0x2cd, true}, "0-1");
    machine.add_intel_pmu("cpu_atom", 10, {0x5d0, 0x6d0}, "2-3");
    for (std::uint32_t index = 0; index < 3000; ++index) {
        // Golden Cove keeps the instruction's own latency in the upper half of the weight.
        const std::array<std::pair<std::uint64_t, std::uint64_t>, 3> kinds{
            {{l1_load, 33UL << 32 | 5}, {l3_load, 120UL << 32 | 96}, {missed_store, 0}}};
        machine.samples.push_back({.cpu = index % 4,
                                   .address = mapped + 64 * index,
                                   .data_source = kinds.at(index % 3).first,
                                   .weight = kinds.at(index % 3).second});
    }
    const std::uint64_t before = now();
    const auto profile = record_fed();
    EXPECT_THAT(explanation, testing::StartsWith("source pebs"));
    EXPECT_GT(machine.bytes_fed(), 3 * 4 * machine.most_ring_bytes);
    EXPECT_EQ(samples_by_level(*profile),
              (std::map<std::string, std::uint64_t>{{"L1", 1000}, {"L3", 1000}, {"L1-miss", 1000}}));
    EXPECT_EQ(samples_by_level(*profile, {.levels = parse_levels("l3, L1-MISS")}).size(), 2U);

    const Table objects = objects_view(*profile, {}, {}).table;
    EXPECT_EQ(objects.at(0, "name"), Cell("[anonymous at 0x10000000]"));
    EXPECT_DOUBLE_EQ(std::get<double>(objects.at(0, "mean_latency")), (5 + 96) / 2.0);
    EXPECT_DOUBLE_EQ(std::get<double>(objects.at(0, "l3_share")), 96.0 / (5 + 96));
    EXPECT_GT(profile->session().start_time(), before);
    EXPECT_LT(profile->session().end_time(), now());
}

TEST_F(HardwareRecord, BroadwellsRecordedSamplesComeThroughTheRingsUnchanged) {
    const std::vector<PerfScriptSample> recorded = read_perf_script(broadwell_recording);
    if (!fs::exists(recordings_folder())) {
        GTEST_SKIP() << recordings_folder() << " is missing";
    }
    ASSERT_FALSE(recorded.empty());
    machine.add_intel_pmu("cpu", 4, {0x1cd, 0x82d0});
    std::vector<std::tuple<std::uint64_t, std::string, std::uint64_t>> expected;
    for (const PerfScriptSample& sample : recorded) {
        machine.samples.push_back(
            {.ip = sample.ip, .address = sample.address, .data_source = sample.data_source, .weight = sample.latency});
        expected.emplace_back(sample.address, sample.level.empty() ? "unknown" : sample.level, sample.latency);
    }
    const auto profile = record_fed({.frequency = 1000});
    decltype(expected) found;
    for_each_batch(*profile, {}, fittest_streams(*profile, {}), {FieldSet::all()}, {}, [&](const Batch& batch) {
        for (std::size_t row = 0; row < batch.size; ++row) {
            found.emplace_back(batch[Field::address][row], level_name(level_code(batch[Field::outcome][row])),
                               batch[Field::latency][row]);
        }
    });
    EXPECT_EQ(found, expected);
}

TEST_F(HardwareRecord, IbsKeepsOnlyTheProgramsOwnUserAccesses) {
    machine.set_kernel("6.1.0");
    machine.set_paranoid(0);
    machine.add_ibs();
    for (std::uint32_t index = 0; index < 300; ++index) {
        machine.samples.insert(machine.samples.end(),
                               {{.cpu = index % 2, .address = mapped, .data_source = ibs_ram_load, .weight = 400},
                                {.address = mapped + 8, .data_source = ibs_store},
                                {.data_source = ibs_other},
                                {.address = ~0xfffUL, .data_source = ibs_ram_load, .in_kernel = true},
                                {.pid = 0, .address = mapped, .data_source = ibs_ram_load}});
    }
    const auto profile = record_fed();
    EXPECT_THAT(explanation, testing::AllOf(testing::StartsWith("source ibs"), HasSubstr("no pebs")));
    EXPECT_EQ(samples_by_level(*profile), (std::map<std::string, std::uint64_t>{{"RAM", 300}, {"unknown", 300}}));
    EXPECT_EQ(profile->tables().processes.size(), 2U);
    EXPECT_EQ(profile->tables().ending->sampling_time, 1200 * profile->tables().streams[1].sample_cost);
}

TEST_F(HardwareRecord, TheTimerRunsBesideTheHardwareAndBothAreReported) {
    machine.add_intel_pmu("cpu", 4, {0x1cd, 0x82d0});
    for (std::uint32_t index = 0; index < 200; ++index) {
        machine.samples.insert(machine.samples.end(),
                               {{.ip = 0x40'1000, .address = mapped + 64 * index, .data_source = l3_load, .weight = 96},
                                {.ip = index % 4 == 0 ? 0x40'1000U : 0x40'2000U, .of_timer = true}});
    }
    const auto profile = record_fed();
    EXPECT_THAT(explanation, testing::ContainsRegex("loads at [0-9]+ Hz and stores at [0-9]+ Hz, beside the timer at"));
    const Json code = view_json(*profile, "code", {.by = {Key::instruction}});
    EXPECT_EQ(code["source"], "pebs");
    EXPECT_EQ(std::tuple(code["rows"][0]["offset"], code["rows"][0]["share"], code["rows"][0]["time_share"]),
              std::tuple("0x401000", 1.0, 0.25));
    EXPECT_EQ(std::tuple(code["rows"][1]["share"], code["rows"][1]["time_share"]), std::tuple(0.0, 0.75));
    EXPECT_EQ(view_json(*profile, "code", {{.source = Source::timer}})["unit"], "seconds");
    EXPECT_THAT(first_screen(*profile), HasSubstr("200 pebs samples of loads, 200 with an address; 200 timer samples"));
    EXPECT_EQ(profile->tables().ending->sampling_time, 400 * profile->tables().streams[1].sample_cost);
}

TEST_F(HardwareRecord, CyclesAndInstructionsAreCountedOnEveryKindOfCore) {
    machine.add_intel_pmu("cpu_core", 4, {0x1cd, 0x2cd}, "0");
    machine.add_intel_pmu("cpu_atom", 10, {0x5d0, 0x6d0}, "1-2");
    machine.add_intel_pmu("cpu_lowpower", 12, {0x5d0, 0x6d0}, "3");
    machine.cycles_and_instructions = {{4, {1000, 3000}}, {10, {200, 100}}, {12, {30, 10}}};
    for (std::uint32_t index = 0; index < 40; ++index) {
        machine.samples.push_back({.cpu = index % 4, .address = mapped, .data_source = l3_load, .weight = 96});
    }
    const auto profile = record_fed();
    EXPECT_EQ(profile->session().sample_count(), 40U);
    EXPECT_EQ(profile->tables().counters.back().cycles, 1230U);
    EXPECT_EQ(profile->tables().counters.back().instructions, 3110U);
}

TEST_F(HardwareRecord, CyclesAreCountedOnACpuWithOneKindOfCore) {
    machine.set_paranoid(1);
    machine.add_ibs();
    machine.cycles_and_instructions = {{4, {1000, 3000}}};
    machine.samples.assign(20, {.address = mapped, .data_source = ibs_ram_load, .weight = 300});
    EXPECT_EQ(record_fed()->tables().counters.back().instructions, 3000U);
}

/// The plan's events, rings and rates on this machine's own kernel. Page faults stand in for loads and stores, as they
/// too have addresses and take a frequency.
TEST_F(HardwareRecord, ThePlanForPebsRunsOnTheRealKernel) {
    machine.set("sys/devices/system/cpu/online", SystemRoot().text("sys/devices/system/cpu/online").value_or("0"));
    machine.set_kernel(SystemRoot().kernel_release());
    machine.add_intel_pmu("cpu", PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_PAGE_FAULTS_MIN});
    const Host host{machine.host().root};
    try {
        plan_source(Source::timer, host, {});
    } catch (const Unavailable& refusal) {
        GTEST_SKIP() << refusal.what();
    }
    ASSERT_EQ(record({{built("tests/workloads/kernels"), "1", "gather"}, path, {.source = Source::pebs}}, host, *this),
              0);
    const Profile profile(File::open(path), path);
    const Json summary = view_json(profile, "summary");
    for (const Json& stream : rows_of(summary)) {
        EXPECT_GT(stream["samples"], 0) << stream;
    }
    EXPECT_EQ(summary["rows"].back()["source"], "timer");
    EXPECT_NEAR(summary["sampled_s"].get<double>() / summary["user_s"].get<double>(), 1, 0.3);
    EXPECT_GT(profile.tables().ending->watched_time, profile.tables().ending->user_time / 2);
    EXPECT_LT(profile.tables().ending->watched_time, 2 * profile.duration());
    const Json code = view_json(profile, "code");
    const auto busiest =
        std::ranges::max_element(code["rows"], {}, [](const Json& row) { return row["time_share"].get<double>(); });
    ASSERT_TRUE(busiest != code["rows"].end());
    EXPECT_EQ((*busiest)["line"], marked_line("kernels.cpp", "gather"));
}

TEST_F(HardwareRecord, SamplesWithNoAddressAreNoticed) {
    machine.add_intel_pmu("cpu", 4, {0x1cd, 0x82d0});
    machine.samples.assign(20, {.data_source = ibs_other});
    EXPECT_THAT(refusal({.source = Source::pebs}),
                testing::AllOf(HasSubstr("carry no address"), HasSubstr("--source timer works")));
    EXPECT_EQ(refusal({}), "");
    EXPECT_THAT(explanation, testing::AllOf(testing::StartsWith("source timer"),
                                            HasSubstr("no pebs: its events open, but their samples carry no address")));
}

TEST_F(HardwareRecord, ASourceThatIsNotThereIsRefusedBeforeLaunch) {
    EXPECT_THAT(refusal({.source = Source::ibs}),
                testing::AllOf(HasSubstr("cannot sample with ibs"), HasSubstr("--source timer works")));
    machine.set("proc/cpuinfo", "flags : fpu hypervisor");
    EXPECT_EQ(refusal({}), "");
    EXPECT_THAT(explanation,
                testing::AllOf(testing::StartsWith("source timer"), HasSubstr("no pebs or ibs: this virtual machine")));
}

TEST_F(HardwareRecord, ADenialNamesTheSettingItsValueAndTheLeastFix) {
    machine.set_paranoid(4);
    EXPECT_THAT(refusal({}), testing::AllOf(HasSubstr("kernel.perf_event_paranoid is 4"),
                                            HasSubstr("kernel.perf_event_paranoid=2"), HasSubstr("CAP_SYS_ADMIN")));
    EXPECT_FALSE(check_machine(machine.host(), false).healthy);
    machine.set_paranoid(2);
    machine.set("proc/self/status", "Seccomp:\t2");
    EXPECT_THAT(refusal({}), HasSubstr("seccomp"));
}

TEST_F(HardwareRecord, DoctorGivesEachSourceItsVerdict) {
    machine.add_ibs();
    machine.samples.assign(20, {.address = mapped, .data_source = ibs_ram_load});
    const Report denied = check_machine(machine.host(), false).report;
    EXPECT_THAT(std::get<std::string>(denied.table.at(1, "detail")), HasSubstr("perf_event_paranoid=1"));
    EXPECT_EQ(denied.facts.at(0, "default_source"), Cell("timer"));
    machine.set_paranoid(1);
    EXPECT_EQ(check_machine(machine.host(), false).report.facts.at(0, "default_source"), Cell("ibs"));
}

} // namespace
} // namespace memsample::test
