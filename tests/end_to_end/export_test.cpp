// Each format is read back by other code than wrote it, and its sums are checked against `report`.
#include "end_to_end/cli_fixture.hpp"

#include <regex>
#include <set>

namespace memsample::test {
namespace {

/// A protobuf message as `protoc --decode_raw` prints it.
struct RawMessage {
    std::multimap<int, std::string> values;
    std::vector<std::pair<int, RawMessage>> children;

    RawMessage(const Words& lines, std::size_t& at) {
        while (at < lines.size()) {
            const std::string line(trim(lines[at++]));
            if (line == "}" || line.empty()) {
                return;
            }
            if (line.ends_with('{')) {
                children.emplace_back(std::stoi(line), RawMessage(lines, at));
            } else {
                values.emplace(std::stoi(line), line.substr(line.find(':') + 2));
            }
        }
    }

    std::string value(int field) const { return values.contains(field) ? values.find(field)->second : ""; }
};

class Export : public CliTest {
protected:
    void SetUp() override { session = source("tests/fixtures/v1-heap.msample"); }

    std::string exported(const std::string& format, const std::string& name, const Words& options = {}) const {
        const Result result = memsample(Words{"export", session, "--format", format, "-o", name} + options);
        EXPECT_EQ(result.status, 0) << result.err;
        return read_file(folder / name);
    }

    std::uint64_t all_samples() const { return view("summary")["rows"][0]["samples"]; }
};

TEST_F(Export, FoldedStacksAddUpToTheSamplesThePeakAndTheTrace) {
    const auto sum_of = [&](const std::string& folded_view) {
        double sum = 0;
        for (const std::string& line : split(trim(exported("folded", "f.txt", {"--view", folded_view})), '\n')) {
            sum += std::stod(line.substr(line.rfind(' ')));
        }
        return sum;
    };
    EXPECT_EQ(sum_of("code"), all_samples());
    EXPECT_EQ(sum_of("objects"), all_samples());
    EXPECT_NEAR(sum_of("heap") / view("heap")["peak_bytes"].get<double>(), 1, 0.05);
    EXPECT_EQ(memsample({"export", session, "--format", "folded", "--view", "calls", "-o", "none"}).status, 1);
    EXPECT_FALSE(fs::exists(folder / "none"));
    session = source("tests/fixtures/v2-trace.msample");
    EXPECT_EQ(sum_of("calls"), sum_of("code"));
}

TEST_F(Export, PprofHasEverySampleAndItsReferencesResolve) {
    if (!is_installed("protoc")) {
        GTEST_SKIP() << "protoc is not installed";
    }
    exported("pprof", "p.gz");
    write_file(folder / "p.proto", R"(syntax = "proto3";
        message P { repeated S sample = 2; repeated L location = 4; repeated string text = 6; }
        message S { repeated uint64 at = 1; repeated int64 value = 2; } message L { uint64 id = 1; })");
    const Result decoded = run({"sh", "-c", "gzip -dc p.gz | protoc --decode=P p.proto"}, {folder.path()});
    ASSERT_EQ(decoded.status, 0) << decoded.err;
    std::array<double, 6> sums{};
    std::set<std::string> used;
    std::set<std::string> defined;
    for (std::size_t column = 0; const std::string& line : split(decoded.out, '\n')) {
        if (line.starts_with("  value: ")) {
            sums.at(column++ % sums.size()) += std::stod(line.substr(9));
        } else if (line.starts_with("  at: ") || line.starts_with("  id: ")) {
            (line[2] == 'a' ? used : defined).insert(line.substr(6));
        }
    }
    EXPECT_FALSE(used.empty());
    EXPECT_EQ(used, defined);
    EXPECT_EQ(sums[0], all_samples());
    EXPECT_NEAR(sums[1] / 1e9, view("summary")["rows"][0]["amount"].get<double>(), 1e-6);
    EXPECT_NEAR(sums[3] / view("heap")["allocated_bytes"].get<double>(), 1, 1e-3);
    EXPECT_EQ(decoded.out.substr(decoded.out.find("text: "), 9), "text: \"\"\n");
}

TEST_F(Export, PerfettoHasTheSameSlicesInBothForms) {
    const Json events = Json::parse(exported("perfetto", "t.json"))["traceEvents"];
    std::map<std::string, std::size_t> by_type;
    std::size_t phases = 0;
    for (const Json& event : events) {
        ++by_type[event["ph"]];
        phases += event["ph"] == "X" && event["pid"] == 0 && event["tid"] == 0 ? 1 : 0;
    }
    EXPECT_EQ(phases, view("phases")["rows"].size());
    EXPECT_GT(by_type["X"], phases);
    EXPECT_THAT(events.dump(), HasSubstr("live heap bytes"));
    if (!is_installed("protoc")) {
        GTEST_SKIP() << "protoc is not installed";
    }
    exported("perfetto", "t.pftrace");
    std::size_t at = 0;
    const RawMessage trace(split(run({"sh", "-c", "protoc --decode_raw < t.pftrace"}, {folder.path()}).out, '\n'), at);
    std::set<std::string> tracks;
    std::map<std::string, std::size_t> by_number;
    for (const auto& [number, packet] : trace.children) {
        const auto& [field, body] = packet.children.at(0);
        if (field == 60) {
            tracks.insert(body.value(1));
        } else {
            EXPECT_TRUE(tracks.contains(body.value(11)));
            ++by_number[body.value(9)];
        }
    }
    EXPECT_EQ(std::tuple(by_number["1"], by_number["2"], by_number["4"]),
              std::tuple(by_type["X"], by_type["X"], by_type["C"]));
}

TEST_F(Export, ParaverRecordsAreInOrderAndAllLabelled) {
    const Words lines = split(trim(exported("paraver", "t.prv")), '\n');
    std::smatch header;
    ASSERT_TRUE(std::regex_match(lines.front(), header,
                                 std::regex(R"(#Paraver \(../../.... at ..:..\):(\d+)_ns:1\(\d+\):1:1\((\d+):1\))")));
    EXPECT_THAT(read_file(folder / "t.row"), HasSubstr("LEVEL THREAD SIZE " + header.str(2) + "\n"));
    const std::string labels = read_file(folder / "t.pcf");
    std::uint64_t last = 0;
    std::map<std::string, std::uint64_t> events;
    for (const std::string& line : std::span(lines).subspan(1)) {
        const Words fields = split(line, ':');
        ASSERT_EQ(fields.size() % 2, 0U) << line;
        EXPECT_LE(std::stoi(fields[4]), std::stoi(header[2]));
        EXPECT_LE(std::exchange(last, std::stoull(fields[5])), std::stoull(fields[5]));
        for (std::size_t type = 6; fields[0] == "2" && type < fields.size(); type += 2) {
            ++events[fields[type]];
        }
    }
    EXPECT_LE(last, std::stoull(header[1]));
    for (const auto& [type, count] : events) {
        EXPECT_THAT(labels, HasSubstr("EVENT_TYPE\n0 " + type + " "));
    }
    EXPECT_EQ(events["70000010"], all_samples());
    EXPECT_EQ(events["32000000"] + events["32000001"], view("summary")["rows"][0]["with_address"]);
}

} // namespace
} // namespace memsample::test
