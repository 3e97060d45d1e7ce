#include "end_to_end/cli_fixture.hpp"
#include "support/session_builder.hpp"

namespace memsample::test {
namespace {

using Usage = CliTest;

TEST_F(Usage, EveryCommandHasHelpWithExamples) {
    EXPECT_THAT(memsample({"--version"}).out, testing::MatchesRegex("memsample [0-9.]+\n"));
    const std::string overview = memsample({"--help"}).out;
    const std::size_t start = overview.find("Commands:\n") + 10;
    for (const std::string& line : split(overview.substr(start, overview.find("\n\n", start) - start), '\n')) {
        const std::string command = split(trim(line), ' ').front();
        const Result help = memsample({command, "--help"});
        EXPECT_EQ(help.status, 0);
        EXPECT_THAT(help.out, testing::AllOf(HasSubstr("Usage: memsample " + command), HasSubstr("Examples:")));
    }
}

TEST_F(Usage, MistakesAreNamed) {
    const std::vector<std::pair<Words, std::string>> cases{
        {{"recrod"}, "not a command"},
        {{"record"}, "name the command"},
        {{"record", "--dur", "1", "true"}, "unknown option --dur"},
        {{"record", "-F"}, "-F needs a value"},
        {{"record", "-F", "0", "true"}, "more than 0"},
        {{"record", "-F", "100", "-c", "1ms", "true"}, "only one"},
        {{"record", "--budget", "2,5", "true"}, "with a point"},
        {{"record", "--max-size", "ten", "true"}, "--max-size: 'ten' is not a size"},
        {{"record", "-D", "-1", "true"}, "--control"},
        {{"report", "--view", "objetcs"}, "summary, code, loops, objects"},
        {{"report", "--by", "colour"}, "function, line"},
        {{"report", "--time", "1,5,2"}, "one comma"},
        {{"report", "--time", "3,2"}, "does not end after"},
        {{"report", "--view", "heatmap", "--by", "line"}, "--by applies"},
    };
    for (const auto& [arguments, message] : cases) {
        const Result result = memsample(arguments);
        EXPECT_EQ(result.status, 2) << shell_command(arguments);
        EXPECT_THAT(result.err, HasSubstr(message));
        EXPECT_EQ(result.out, "");
    }
}

TEST_F(Usage, FilesThatAreNotSessionsAreNamed) {
    EXPECT_THAT(memsample({"report"}).err, HasSubstr("no .msample file"));
    EXPECT_THAT(memsample({"report", "missing"}).err, HasSubstr("No such file"));
    const Result result = memsample({"report", program});
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.err, HasSubstr("not a memsample session"));
}

TEST_F(Usage, OutputIsTheSameInAnyLocaleAndAFullDiskIsAnError) {
    SessionBuilder builder;
    builder.sample({.site = builder.site({{"caf\xc3\xa9", "a.c", 1}})});
    builder.finish();
    const Words command{"report", "-i", builder.path(), "--view", "code", "--format", "csv", "--time", "0,1.5"};
    EXPECT_THAT(memsample(command, {"LC_ALL=C"}).out, HasSubstr("caf\xc3\xa9"));
    EXPECT_EQ(memsample(command, {"LC_ALL=de_DE.UTF-8"}).out, memsample(command, {"LC_ALL=C"}).out);
    EXPECT_THAT(run(Words{"sh", "-c", "\"$@\" >/dev/full", "sh", program} + command).err, HasSubstr("No space left"));
}

} // namespace
} // namespace memsample::test
