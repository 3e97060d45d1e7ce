// Each format is read back by other code than wrote it, and its sums are checked against `report`.
#include "end_to_end/cli_fixture.hpp"
#include "profile/function_names.hpp"
#include "support/session_builder.hpp"

#include <regex>
#include <set>

namespace memsample::test {
namespace {

class Export : public CliTest {
protected:
    void SetUp() override { use_fixture("v1-heap"); }

    void use_fixture(const std::string& name) { session = source("tests/fixtures/" + name + ".msample"); }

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
    use_fixture("v2-trace");
    EXPECT_EQ(sum_of("calls"), sum_of("code"));
}

/// Reads exports with the pprof that comes with Go.
class PprofExport : public Export {
protected:
    using Amounts = std::map<std::string, double>;
    enum Column : std::uint8_t { flat = 1, cumulative = 2 };

    void SetUp() override {
        if (!is_installed("go")) {
            GTEST_SKIP() << "go is not installed";
        }
    }

    void export_fixture(const std::string& name) {
        use_fixture(name);
        exported("pprof", "p.gz");
    }

    Words pprof(const Words& options) const {
        // A newer Go builds pprof from its own sources on first use, so the cache outlives the test.
        const Words offline{
            "GOCACHE=" + built("tests/go-cache"),    "GOTOOLCHAIN=local", "GOPROXY=off", "GOFLAGS=", "CGO_ENABLED=0",
            "PPROF_TMPDIR=" + folder.path().string()};
        const Result result = run(Words{"go", "tool", "pprof"} + options + Words{"p.gz"}, {folder.path(), offline});
        EXPECT_EQ(result.status, 0) << result.err;
        return split(result.out, '\n');
    }

    /// One column of `pprof -top`, by name, without the rows that have 0 there.
    Amounts top(const Words& options, Column column = flat) const {
        const std::regex row(R"( *([\d.]+)\S* +\S+% +\S+% +([\d.]+)\S* +\S+% +(.*?)( \((partial-)?inline\))?)");
        Amounts amounts;
        for (const std::string& line : pprof(Words{"-top", "-nodefraction=0", "-nodecount=100000"} + options)) {
            if (std::smatch cells; std::regex_match(line, cells, row) && std::stod(cells[column]) != 0) {
                amounts[cells[3]] += std::stod(cells[column]);
            }
        }
        return amounts;
    }

    double total(const Words& options) const {
        double sum = 0;
        for (const auto& [name, amount] : top(options)) {
            sum += amount;
        }
        return sum;
    }

    /// The samples of each value of each label, from `pprof -tags`.
    std::map<std::string, Amounts> labels() const {
        const std::regex heading(R"( *(\w+): Total .*)");
        const std::regex row(R"( *([\d.]+) *\( *[\d.]+%\): (.*))");
        std::map<std::string, Amounts> amounts;
        std::string label;
        for (const std::string& line : pprof({"-tags", "-sample_index=samples"})) {
            if (std::smatch cells; std::regex_match(line, cells, heading)) {
                label = cells[1];
            } else if (std::regex_match(line, cells, row)) {
                amounts[label][cells[2]] += std::stod(cells[1]);
            }
        }
        return amounts;
    }

    /// The sums of a field of the report's rows, by what `name` calls each row, without those that are 0.
    template <class Name> static Amounts reported(const Json& report, const std::string& field, Name name) {
        Amounts amounts;
        for (const Json& row : rows_of(report)) {
            if (row[field] != 0) {
                amounts[name(row)] += row[field].get<double>();
            }
        }
        return amounts;
    }

    static auto named_by(const std::string& field) {
        return [field](const Json& row) { return row[field].get<std::string>(); };
    }

    static std::string function_of(const Json& row) { return plain_name(row["label"].get<std::string>()); }

    static std::string line_of(const Json& row) {
        if (row["line"].is_null()) {
            return function_of(row);
        }
        return fmt::format("{} {}:{}", function_of(row), row["file"].get<std::string>(), row["line"].get<int>());
    }
};

TEST_F(PprofExport, HasTheReportsFunctionsAndLines) {
    for (const char* const fixture : {"v1-timer", "v1-heap", "v1-import", "v1-rotated"}) {
        SCOPED_TRACE(fixture);
        export_fixture(fixture);
        EXPECT_EQ(total({"-sample_index=samples"}), all_samples());
        EXPECT_EQ(top({"-sample_index=samples"}), reported(view("code", {"--by", "function"}), "samples", function_of));
        EXPECT_EQ(top({"-sample_index=samples", "-lines"}), reported(view("code"), "samples", line_of));
    }
}

TEST_F(PprofExport, HasTheReportsCallers) {
    export_fixture("v1-timer");
    const Amounts with_callees = reported(view("calls"), "samples", named_by("function"));
    EXPECT_TRUE(with_callees.contains("_start"));
    EXPECT_EQ(top({"-sample_index=samples"}, cumulative), with_callees);
}

TEST_F(PprofExport, ShowsTheReportsMeasureByDefault) {
    const auto reported_amount = [&](const Words& options = {}) {
        return reported(view("code", options), "amount", [](const Json& /*row*/) { return "all"; }).at("all");
    };
    export_fixture("v1-timer");
    EXPECT_NEAR(total({"-unit=ns"}), reported_amount() * 1e9, 1);
    for (const char* const fixture : {"v1-import", "v3-trace", "v1-pebs"}) {
        export_fixture(fixture);
        EXPECT_EQ(total({}), reported_amount()) << fixture;
    }
    EXPECT_EQ(top({"-sample_index=loads"}), reported(view("code"), "load_amount", function_of));
    EXPECT_EQ(top({"-sample_index=stores"}), reported(view("code"), "store_amount", function_of));
}

TEST_F(PprofExport, HasTheReportsHeap) {
    export_fixture("v1-heap");
    const Json heap = view("heap");
    const auto site_of = [](const Json& row) {
        return fmt::format("{} {}:{}", row["function"].get<std::string>(), row["file"].get<std::string>(),
                           row["line"].get<int>());
    };
    EXPECT_EQ(top({"-lines", "-sample_index=alloc_objects"}), reported(heap, "allocations", site_of));
    for (const auto& [type, field] : std::map<std::string, std::string>{{"alloc_space", "allocated_bytes"},
                                                                        {"inuse_space", "live_at_exit_bytes"},
                                                                        {"peak_space", "bytes_at_total_peak"}}) {
        EXPECT_EQ(top({"-lines", "-unit=byte", "-sample_index=" + type}), reported(heap, field, site_of)) << type;
    }
}

TEST_F(PprofExport, HasTheReportsObjectsKindsCommandsAndRanksAsLabels) {
    export_fixture("v1-rank");
    const Json processes = view("processes");
    const Json process = processes["rows"][0];
    const std::map<std::string, Amounts> expected{{"object", reported(view("objects"), "samples", named_by("name"))},
                                                  {"kind", {{"load", process["loads"]}, {"store", process["stores"]}}},
                                                  {"command", reported(processes, "samples", named_by("command"))},
                                                  {"rank", {{process["rank"].dump(), process["samples"]}}}};
    EXPECT_EQ(labels(), expected);
}

TEST_F(PprofExport, KeepsNamesThatLookLikeTemplatesOrParameters) {
    SessionBuilder builder;
    for (const char* const name : {"<module>", "outer.<locals>.<lambda>", "<app::Grid as Debug>::fmt",
                                   "main.(*grid).total", "Cell::operator()", "app::Solver<double>::step(int)"}) {
        builder.sample({.site = builder.site({{name, "app.src", 1}})});
    }
    builder.finish();
    session = builder.path();
    exported("pprof", "p.gz");
    EXPECT_EQ(top({"-sample_index=samples"}), reported(view("code"), "samples", function_of));
}

/// Reads exports with protoc, by the names in a schema of Perfetto's.
class PerfettoExport : public Export {
protected:
    void SetUp() override {
        if (!is_installed("protoc")) {
            GTEST_SKIP() << "protoc is not installed";
        }
    }

    /// The export, in protobuf's text format.
    std::string decoded(const fs::path& schema) const {
        exported("perfetto", "t.pftrace");
        const Result result = run({"sh", "-c", R"(protoc --decode=perfetto.protos.Trace -I "$0" "$1" < t.pftrace)",
                                   schema.parent_path(), schema.filename()},
                                  {folder.path()});
        EXPECT_EQ(result.status, 0) << result.err;
        return result.out;
    }

    /// Reads the fields of a message from line `at` on. No field of the exports is repeated within a packet.
    static Json read_message(const Words& lines, std::size_t& at) {
        Json message = Json::object();
        for (std::string line; (line = trim(lines.at(at++))) != "}";) {
            const std::string name = line.substr(0, line.find_first_of(": "));
            // protoc gives a number in place of the name if a field, its wire type or its enum's value is unknown.
            EXPECT_FALSE(to_number(name)) << "the schema has no place for " << line;
            const std::string text = line.substr(line.find(' ') + 1);
            const Json value = text == "{" ? read_message(lines, at) : Json::parse(text, nullptr, false);
            EXPECT_TRUE(message.emplace(name, value.is_discarded() ? Json(text) : value).second) << line;
        }
        return message;
    }

    std::vector<Json> packets() const {
        const Words lines = split(trim(decoded(own_schema)), '\n');
        std::vector<Json> all;
        for (std::size_t at = 0; at < lines.size();) {
            EXPECT_EQ(lines[at++], "packet {");
            all.push_back(read_message(lines, at));
        }
        return all;
    }

    /// The slices and counter values that a viewer would draw from the packets, each as a line of text.
    Words drawn_from_packets() const {
        std::map<std::uint64_t, Json> tracks;
        std::map<std::uint64_t, Json> open_slices;
        Words drawn;
        for (const Json& packet : packets()) {
            EXPECT_GT(packet["trusted_packet_sequence_id"], 0);
            if (packet.contains("track_descriptor")) {
                const Json& track = packet["track_descriptor"];
                EXPECT_TRUE(!track.contains("parent_uuid") || tracks.at(track["parent_uuid"]).contains("process"));
                EXPECT_TRUE(tracks.emplace(track["uuid"], track).second);
                continue;
            }
            const Json& event = packet["track_event"];
            const std::uint64_t uuid = event["track_uuid"];
            const Json& track = tracks.at(uuid);
            EXPECT_EQ(track.contains("counter"), event["type"] == "TYPE_COUNTER");
            if (event["type"] == "TYPE_COUNTER") {
                drawn.push_back(counter_text(track["name"], packet["timestamp"], event["double_counter_value"]));
            } else if (event["type"] == "TYPE_SLICE_BEGIN") {
                EXPECT_TRUE(open_slices.emplace(uuid, packet).second);
            } else {
                EXPECT_EQ(event["type"], "TYPE_SLICE_END");
                drawn.push_back(slice_of_packets(tracks, open_slices.at(uuid), packet));
                open_slices.erase(uuid);
            }
        }
        EXPECT_TRUE(open_slices.empty());
        return drawn;
    }

    /// The same from the JSON form, whose times are in microseconds.
    Words drawn_from_json() const {
        std::map<std::string, std::string> latest_names;
        Words drawn;
        for (const Json& event : rows_of(Json::parse(exported("perfetto", "t.json")), "traceEvents")) {
            if (event["ph"] == "M") {
                latest_names[event["name"]] = event["args"]["name"];
                continue;
            }
            const double begin = event["ts"].get<double>() * 1000;
            if (event["ph"] == "C") {
                drawn.push_back(counter_text(event["name"], begin, event["args"]["value"]));
                continue;
            }
            EXPECT_EQ(event["ph"], "X");
            drawn.push_back(slice_text({latest_names["process_name"], event["pid"], latest_names["thread_name"],
                                        event["name"], begin, begin + event["dur"].get<double>() * 1000,
                                        event["args"].begin().key(), event["args"].front()}));
        }
        return drawn;
    }

    const fs::path own_schema = source("tests/end_to_end/perfetto_subset.proto");

private:
    struct Slice {
        std::string process;
        int pid;
        std::string track;
        std::string name;
        double begin;
        double end;
        std::string detail_name;
        std::string detail;
    };

    static std::string slice_text(const Slice& slice) {
        return fmt::format("{} {}, {}: {} from {:.0f} to {:.0f} ({})", slice.process, slice.pid, slice.track,
                           slice.name, slice.begin, slice.end,
                           slice.detail.empty() ? "" : slice.detail_name + ": " + slice.detail);
    }

    static std::string counter_text(const std::string& name, double time, double value) {
        return fmt::format("{} at {:.0f}: {}", name, time, value);
    }

    static std::string slice_of_packets(const std::map<std::uint64_t, Json>& tracks, const Json& begin,
                                        const Json& end) {
        const Json& event = begin["track_event"];
        const Json& track = tracks.at(event["track_uuid"]);
        // The tracks of the whole run have no process, for which the JSON form has this one.
        Json process{{"pid", 0}, {"process_name", "memsample"}};
        if (track.contains("parent_uuid")) {
            process = tracks.at(track["parent_uuid"])["process"];
        }
        if (track.contains("thread")) {
            EXPECT_EQ(track["thread"]["pid"], process["pid"]);
            EXPECT_GE(track["thread"]["tid"], 1);
        }
        const Json detail = event.value("debug_annotations", Json::object());
        return slice_text({process["process_name"], process["pid"],
                           track.contains("thread") ? track["thread"]["thread_name"] : track["name"], event["name"],
                           begin["timestamp"], end["timestamp"], detail.value("name", ""),
                           detail.value("string_value", "")});
    }
};

TEST_F(PerfettoExport, HasOnlyKnownFieldsAndTheSameTracksInBothForms) {
    for (const auto& [fixture, telltale] : {std::pair("v1-heap", "live heap bytes"), {"v1-rank", "MPI calls of"}}) {
        SCOPED_TRACE(fixture);
        use_fixture(fixture);
        const Words drawn = drawn_from_packets();
        EXPECT_EQ(drawn, drawn_from_json());
        EXPECT_THAT(drawn, testing::Contains(HasSubstr(telltale)));
        EXPECT_THAT(drawn, testing::Contains(HasSubstr(view("code")["rows"][0]["function"].get<std::string>())));
        EXPECT_THAT(drawn, testing::Contains(HasSubstr(", phases: ")).Times(view("phases")["rows"].size()));
    }
}

TEST_F(PerfettoExport, AgreesWithThePublishedSchema) {
    const char* const published = std::getenv("MEMSAMPLE_PERFETTO_SCHEMA");
    if (published == nullptr) {
        GTEST_SKIP() << "Perfetto's perfetto_trace.proto is missing; set MEMSAMPLE_PERFETTO_SCHEMA to its path";
    }
    for (const char* const fixture : {"v1-heap", "v1-rank"}) {
        use_fixture(fixture);
        EXPECT_EQ(decoded(fs::absolute(published)), decoded(own_schema)) << fixture;
    }
    // Types such as int32 and uint64 look alike once they are decoded, so the declarations are compared too.
    const std::string whole = read_file(published);
    const std::regex declaration(R"( +(optional )?(.+ = \d+);)");
    std::string message;
    for (const std::string& line : split(read_file(own_schema), '\n')) {
        if (line.starts_with("message ")) {
            const std::size_t start = whole.find("\n" + line.substr(0, line.find('{') + 1));
            ASSERT_NE(start, std::string::npos) << line;
            message = whole.substr(start, whole.find("\n}", start) - start);
        } else if (std::smatch parts; std::regex_match(line, parts, declaration)) {
            // Perfetto has widened some integers between releases, which leaves their bytes as they were.
            const std::string field = std::regex_replace(parts.str(2), std::regex("int64"), "int(32|64)");
            EXPECT_THAT(message, testing::ContainsRegex(" " + field + "[; ]"));
        }
    }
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
