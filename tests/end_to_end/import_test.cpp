#include "end_to_end/cli_fixture.hpp"
#include "support/perf_bytes.hpp"
#include "support/recordings.hpp"

namespace memsample::test {
namespace {

class Import : public CliTest {
protected:
    Result import_file(const std::string& path, const Words& options = {}) const {
        return memsample(Words{"import", path, "-o", session} + options);
    }
    Result import_bytes(const Bytes& bytes) const {
        write_file(folder / "perf.data", as_text(bytes));
        return import_file("perf.data");
    }
    Result import_piped(const std::string& path) const {
        return run({"sh", "-c", R"(cat "$1" | "$0" import - -o "$2")", program, path, session}, {folder.path()});
    }

    std::uint64_t total(const std::string& key) const {
        std::uint64_t sum = 0;
        for (const Json& row : rows_of(view("summary"))) {
            sum += row[key].get<std::uint64_t>();
        }
        return sum;
    }

    static perf_event_attr memory_event(std::uint32_t type) {
        perf_event_attr attr{.type = type, .read_format = PERF_FORMAT_LOST};
        attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD |
                           PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_STRUCT;
        attr.sample_id_all = 1;
        return attr;
    }
};

class ImportRecordings : public Import {
protected:
    void SetUp() override {
        if (!fs::exists(recordings_folder() / "expected.csv")) {
            GTEST_SKIP() << recordings_folder() << " is missing";
        }
    }
    static std::string path_of(std::string_view name) { return (recordings_folder() / name).string(); }
};

TEST_F(ImportRecordings, EachHasItsExpectedCountsFromAFileAndFromAPipe) {
    const Words lines = split(trim(read_file(path_of("expected.csv"))), '\n');
    ASSERT_GT(lines.size(), 1U);
    for (const std::string& line : std::span(lines).subspan(1)) {
        const Words cells = split(line, ',');
        SCOPED_TRACE(cells[0]);
        for (const bool piped : {false, true}) {
            const Result result = piped ? import_piped(path_of(cells[0])) : import_file(path_of(cells[0]));
            EXPECT_EQ(result.status, 0) << result.err;
            EXPECT_EQ(total("samples"), to_number(cells[1]));
            EXPECT_EQ(total("with_address"), to_number(cells[2]));
            EXPECT_EQ(result.err.find("perf mem record") != std::string::npos, cells[2] == "0") << result.err;
            EXPECT_EQ(view("summary")["complete"], true) << result.err;
        }
        EXPECT_EQ(dump().size(), to_number(cells[1]));
    }
}

TEST_F(ImportRecordings, EveryPebsSampleAgreesWithPerfsReading) {
    for (const std::string_view name : {broadwell_recording, skylake_recording}) {
        import_file(path_of(fmt::format("{}.data", name)));
        const auto ours = dump();
        const std::vector<PerfScriptSample> theirs = read_perf_script(name);
        ASSERT_FALSE(theirs.empty());
        ASSERT_EQ(ours.size(), theirs.size());
        for (std::size_t index = 0; index < ours.size(); ++index) {
            const auto& row = ours[index];
            const PerfScriptSample& sample = theirs[index];
            const auto number = [&](const char* column) { return to_number(row.at(column)).value_or(0); };
            ASSERT_EQ(std::tuple(number("time_ns"), row.at("pid") + "/" + row.at("tid"), number("address"),
                                 number("ip"), row.at("kind"), row.at("level"), number("latency"), row.at("tlb"),
                                 number("hitm") == 1, number("locked") == 1),
                      std::tuple(sample.time, sample.task, sample.address, sample.ip, sample.kind, sample.level,
                                 sample.latency, sample.tlb, sample.hitm, sample.locked))
                << name << " sample " << index;
        }
    }
}

TEST_F(ImportRecordings, ReportTakesAPerfDataAndItsSharesAreOfTheWaitThatPerfReads) {
    for (const std::string_view name : {skylake_recording, broadwell_recording}) {
        session = path_of(fmt::format("{}.data", name));
        // perf's listing has all but the periods.
        const auto ours = dump();
        std::map<std::string, double> waits;
        double all = 0;
        for (std::size_t index = 0; const PerfScriptSample& sample : read_perf_script(name)) {
            const double period = std::stod(ours.at(index++).at("weight"));
            const double wait = sample.kind == "load" ? period * static_cast<double>(sample.latency) : 0;
            waits[sample.level] += wait;
            all += wait;
        }
        const Json levels = view("levels");
        ASSERT_EQ(levels["rows"].size(), waits.size());
        for (const Json& row : rows_of(levels)) {
            EXPECT_NEAR(row["share"].get<double>(), waits[row["level"]] / all, 1e-9);
        }
        EXPECT_EQ(view("summary")["rows"][0]["source"], "pebs");
    }
    EXPECT_GE(view("code", {"--level", "RAM", "--kind", "load"})["rows"][0]["mean_latency"], 30);
    EXPECT_GT(view("levels")["latency_histogram"].size(), 3U);
}

/// The figures were worked out from `perf script`, with periods.
TEST_F(ImportRecordings, BroadwellsFirstScreenLeadsWithTheWaitAndDoesNotTakeStoresForMissesOfL2) {
    const std::string screen = memsample({"report", path_of(fmt::format("{}.data", broadwell_recording))}).out;
    for (const char* const part :
         {"1,180 pebs samples of loads and 1,257 of stores", "Memory-bound: no. 7% (5-10%) of the loads' wait",
          "Look first\n* [test] waits longest, for [stack of thread 20932]: 90% (87-92%)", "12 records were lost",
          "95% (93-97%)  L1 96% LFB 3%", "80% (77-83%)       0.8%"}) {
        EXPECT_THAT(screen, HasSubstr(part));
    }
}

TEST_F(ImportRecordings, LossesThrottlingAndAuxDataAreNamed) {
    import_file(path_of("lost-samples-4.4.data"));
    EXPECT_GT(total("lost"), 0U);
    import_file(path_of("throttled-pipe-3.4.data"));
    EXPECT_THAT(view("summary")["gaps"].dump(), HasSubstr("throttled"));
    EXPECT_THAT(import_file(path_of("auxtrace-intel-pt-4.14.data")).err, HasSubstr("Intel PT is not supported"));
}

TEST_F(ImportRecordings, ATruncatedFileGivesItsIntactRecordsWithAWarning) {
    const std::string whole = read_file(path_of(fmt::format("{}.data", broadwell_recording)));
    write_file(folder / "cut.data", whole.substr(0, whole.size() / 2));
    EXPECT_THAT(import_file("cut.data").err, HasSubstr("truncated"));
    EXPECT_GT(total("samples"), 500U);
    EXPECT_EQ(view("summary")["complete"], false);
}

TEST_F(Import, IbsOperationsThatTouchNoMemoryAreKeptApart) {
    const perf_event_attr attr = memory_event(11);
    Bytes bytes = pipe_header({{attr, "ibs_op//"}});
    append_bytes(bytes, sample_record(attr, {.address = 0x5000, .data_source = 0x1a'2908'1042, .weight = 300}));
    append_bytes(bytes, sample_record(attr, {.data_source = 0x1e'0508'0021}));
    import_bytes(bytes);
    EXPECT_EQ(total("samples"), 2U);
    const Json levels = view("levels");
    EXPECT_EQ(levels["source"], "ibs");
    EXPECT_EQ(levels["rows"][0]["share"], 1.0);
}

TEST_F(Import, TheWaitIsSetAgainstTheRunningTimeOnlyWhereThePeriodsAllow) {
    const auto summary_of = [&](std::uint64_t config, bool has_periods) {
        perf_event_attr attr = memory_event(11);
        attr.config = config;
        attr.freq = 1;
        attr.sample_freq = 1000;
        attr.sample_type &= has_periods ? UINT64_MAX : ~std::uint64_t{PERF_SAMPLE_PERIOD};
        Bytes bytes = pipe_header({{attr, "ibs_op//"}});
        for (std::uint64_t time = 1'000'000; time <= 200'000'000; time += 1'000'000) {
            append_bytes(
                bytes,
                sample_record(
                    attr,
                    {.time = time, .address = 0x5000, .data_source = 0x1a'2908'1042, .weight = 300, .period = 8000}));
        }
        import_bytes(bytes);
        return view("summary");
    };
    constexpr std::uint64_t count_operations = 1U << 19;
    // 8,000 loads of 300 cycles in each 3 million.
    EXPECT_THAT(summary_of(count_operations, true)["memory_bound_evidence"].dump(),
                HasSubstr("about 80.0% of the running time"));
    EXPECT_EQ(summary_of(count_operations, false)["memory_bound"], "unknown");
    EXPECT_THAT(summary_of(0, true)["memory_bound_evidence"].dump(), testing::Not(HasSubstr("running time")));
    EXPECT_THAT(view("code")["notes"].dump(), HasSubstr("cnt_ctl=1"));
}

TEST_F(Import, PerfsClosingCountOfLossesIsNotAddedToThoseReported) {
    const perf_event_attr attr = memory_event(PERF_TYPE_RAW);
    Bytes bytes = pipe_header({{attr, "event"}});
    append_bytes(bytes, side_record(attr, {}, PERF_RECORD_LOST, 0, words({1, 40})));
    append_bytes(bytes, side_record(attr, {.time = 0}, PERF_RECORD_LOST_SAMPLES, 0, words({45})));
    import_bytes(bytes);
    EXPECT_EQ(total("lost"), 45U);
}

TEST_F(Import, WhatIsNotSupportedIsNamed) {
    Bytes arm = pipe_header({{memory_event(9), "arm_spe_0//"}});
    append_bytes(arm, perf_record(70, 0, words({4})));
    const Result result = import_bytes(arm);
    EXPECT_EQ(result.status, 0);
    EXPECT_THAT(result.err, HasSubstr("Arm SPE is not supported"));

    fs::remove(session);
    for (const auto& [contents, message] : std::map<std::string, std::string>{
             {"2ELIFREP........", "big-endian"}, {"", "empty"}, {"just some text, no more", "not a perf.data"}}) {
        const Result refused = import_bytes({contents.begin(), contents.end()});
        EXPECT_EQ(refused.status, 1);
        EXPECT_THAT(refused.err, HasSubstr(message));
        EXPECT_FALSE(fs::exists(session));
    }
}

/// Recordings of page faults that this machine's perf makes.
class ImportFromPerf : public Import {
protected:
    void SetUp() override {
        shell("cc -O2 -g \"$src/table.c\" -o app");
        const Result probe =
            run({"perf", "record", "-e", "page-faults:u", "-N", "-o", "probe.data", "true"}, {folder.path()});
        if (probe.status != 0) {
            GTEST_SKIP() << "perf is missing or can't record: " << probe.err;
        }
    }
    Result perf_record(const Words& options) const {
        return run(Words{"perf", "record", "-e", "page-faults:u", "-c", "1", "-d", "-o", "perf.data"} + options +
                       Words{"./app"},
                   {folder.path(), {"HOME=" + folder.path().string()}});
    }
    bool has_names() const {
        return view("objects")["rows"][0]["name"] == "hot_table" && view("code")["rows"][0]["function"] == "walk_table";
    }
};

TEST_F(ImportFromPerf, EverySampleThatPerfCountsIsThereWithItsNames) {
    for (const Words& options : {Words{"-N"}, Words{"-N", "-z"}, Words{"-N", "--call-graph", "dwarf,1024"},
                                 Words{"-N", "--buildid-mmap", "--sample-cpu", "-k", "mono"}}) {
        SCOPED_TRACE(shell_command(options));
        ASSERT_EQ(perf_record(options).status, 0);
        ASSERT_EQ(import_file("perf.data").status, 0);
        EXPECT_EQ(view("summary")["complete"], true);
        EXPECT_EQ(total("samples"),
                  split(trim(run({"perf", "script", "-F", "addr"}, {folder.path()}).out), '\n').size());
        EXPECT_TRUE(has_names());
    }
    shell("perf record -e page-faults:u -c 1 -d -o - ./app | " + shell_quote(program) + " import - -o s.msample");
    EXPECT_EQ(view("summary")["complete"], true);
    EXPECT_TRUE(has_names());
}

TEST_F(ImportFromPerf, BinariesAreFoundByBuildIdAndAMismatchedOneIsNeverUsed) {
    perf_record({});
    shell("mkdir root; mv app root/; mv .debug cache; cc -O1 -g \"$src/table.c\" -o app");
    const auto import_with = [&](const Words& options, const std::string& cache) {
        return memsample(Words{"import", "perf.data", "-o", session} + options, {"PERF_BUILDID_DIR=" + folder / cache});
    };
    import_with({}, "none");
    EXPECT_TRUE(view("code")["rows"][0]["function"].is_null());
    EXPECT_THAT(view("summary")["notes"].dump(), HasSubstr("another build"));
    memsample({"symbolize", session, "--debug-dir", "root"});
    EXPECT_TRUE(has_names());
    import_with({"--symfs", "root"}, "none");
    EXPECT_TRUE(has_names());
    import_with({}, "cache");
    EXPECT_TRUE(has_names());

    // Newer versions of perf put build ids into the records of mappings by default.
    perf_record({"-B", "--no-buildid-mmap"});
    shell("cp root/app app");
    EXPECT_THAT(import_with({}, "none").err, HasSubstr("no build id for app"));
    EXPECT_TRUE(view("code")["rows"][0]["function"].is_null());
}

} // namespace
} // namespace memsample::test
