#include "end_to_end/cli_fixture.hpp"

#include "support/refusal.hpp"

namespace memsample::test {

Result CliTest::memsample(const Words& arguments, const Words& environment) const {
    return run(Words{program} + arguments, {folder.path(), environment});
}

Json CliTest::view(const std::string& name, const Words& options) const {
    const Result result = memsample(Words{"report", session, "--view", name, "--format", "json"} + options);
    EXPECT_EQ(result.status, 0) << result.err;
    return Json::parse(result.out);
}

std::vector<std::map<std::string, std::string>> CliTest::dump(const Words& options) const {
    const Result result = memsample(Words{"dump", session} + options);
    EXPECT_EQ(result.status, 0) << result.err;
    const Words lines = split(trim(result.out), '\n');
    const Words names = split(lines.front(), ',');
    std::vector<std::map<std::string, std::string>> rows(lines.size() - 1);
    for (std::size_t row = 0; row < rows.size(); ++row) {
        // An event's name is quoted if it has a comma, and is not needed.
        Words unquoted = split(lines[row + 1], '"');
        unquoted.erase(unquoted.begin() + 1, unquoted.begin() + (unquoted.size() > 1 ? 2 : 1));
        const Words cells = split(join(unquoted, ""), ',');
        for (std::size_t column = 0; names.at(column) != "function"; ++column) {
            rows[row][names[column]] = cells.at(column);
        }
    }
    return rows;
}

void CliTest::shell(const std::string& script) const {
    const Result result = run({"sh", "-ec", script}, {folder.path(), {"src=" + source("tests/workloads")}});
    ASSERT_EQ(result.status, 0) << script << "\n" << result.err;
}

void RecordTest::SetUp() {
    const Result probe = memsample({"record", "--source", "timer", "-o", "/dev/null", "true"});
    if (is_refused_by_machine(probe)) {
        GTEST_SKIP() << probe.err;
    }
}

Words RecordTest::record_command(const Words& command, const Words& options) const {
    const bool sets_rate = std::ranges::find_first_of(options, Words{"-F", "-c", "--budget"}) != options.end();
    return Words{program, "record", "-o", session, "--source", "timer"} + (sets_rate ? Words{} : Words{"-F", "2000"}) +
           options + Words{"--"} + command;
}

Result RecordTest::record(const Words& command, const Words& options, const Words& environment) const {
    return run(record_command(command, options), {folder.path(), environment});
}

std::uint64_t RecordTest::samples_so_far() const {
    const Json summary = Json::parse(memsample({"report", session, "--format", "json"}).out, nullptr, false);
    return summary.is_object() && !summary["rows"].empty() ? summary["rows"][0]["samples"].get<std::uint64_t>() : 0;
}

Json row_with(const Json& view, const std::string& key, const std::string& text) {
    for (const Json& row : view["rows"]) {
        if (row[key].is_string() && row[key].get<std::string>().find(text) != std::string::npos) {
            return row;
        }
    }
    return nullptr;
}

} // namespace memsample::test
