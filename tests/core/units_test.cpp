#include "support/clock_time.hpp"
#include "support/number_list.hpp"
#include "support/subprocess.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

#include <gmock/gmock.h>

namespace memsample::test {
namespace {

TEST(Units, SizesAsPeopleTypeThem) {
    for (const char* text : {"10M", "10m", "10MB", " 10 MiB ", "10240k", "10485760", "10485760B"}) {
        EXPECT_EQ(parse_size(text), 10U << 20) << text;
    }
    EXPECT_EQ(parse_size("1.5G"), 3U << 29);
    for (const char* text : {"", "M", "-1", "10X", "1 2", "nan", "inf", "1e30", "10M5"}) {
        EXPECT_THROW(parse_size(text), Error) << text;
    }
}

TEST(Units, DurationsAsPeopleTypeThem) {
    for (const char* text : {"90s", "1.5m", "1m30s", "1 min 30 s", "90000", "90000MS"}) {
        EXPECT_EQ(parse_duration(text, millisecond), 90 * second) << text;
    }
    for (const char* text : {"", "1m30", "s", "2 weeks", "-2s", "1.2.3"}) {
        EXPECT_THROW(parse_duration(text, second), Error) << text;
    }
}

TEST(Units, ADecimalCommaIsNamedAndNotGuessedAt) {
    EXPECT_THAT([] { parse_percent("2,5"); }, testing::ThrowsMessage<Error>(testing::HasSubstr("with a point")));
    EXPECT_DOUBLE_EQ(parse_percent("2.5 %"), 0.025);
    EXPECT_EQ(parse_count("4kHz"), 4000U);
}

TEST(Units, Formats) {
    EXPECT_EQ(format_size(1023), "1023 B");
    EXPECT_EQ(format_size(1536), "1.5 KiB");
    EXPECT_EQ(format_size(UINT64_MAX), "16 EiB");
    EXPECT_EQ(format_count(1234567), "1,234,567");
    EXPECT_EQ(format_seconds(0.0123), "12.3 ms");
}

TEST(Text, NamesCannotActOnATerminal) {
    EXPECT_EQ(printable("caf\xc3\xa9 \"a\\b\""), "caf\xc3\xa9 \"a\\b\"");
    EXPECT_EQ(printable("a\x1b[2J\n"), "a\\x1b[2J\\n");
    // A C1 control, a change of writing direction, and a byte that isn't UTF-8.
    EXPECT_THAT(printable("\xc2\x9b \xe2\x80\xae\xe2\x80\xac \xff"), testing::MatchesRegex("[ -~]+"));
}

TEST(Text, AShellReadsQuotedWordsBack) {
    for (const std::string word :
         {"plain", "", "two words", "it's", "$(id) `id`", "new\nline's \\ \x1b", "caf\xc3\xa9", "*"}) {
        EXPECT_EQ(run({"bash", "-c", "printf %s " + shell_quote(word)}).out, word);
    }
}

TEST(Units, ListsOfNumbers) {
    for (const char* const text : {"0,2-4", " 4, 0 ,2 - 3,", "0 2 3 4", "0\n2\n3\n4\n4\n"}) {
        EXPECT_EQ(format_number_list(parse_number_list(text)), "0,2-4") << text;
    }
    for (const char* const text : {"", "a", "3-1", "-1", "1-", "0-2000000000", "99999999999"}) {
        EXPECT_THROW(parse_number_list(text), Error) << text;
    }
}

TEST(Units, TimesOfDay) {
    // `date -ud 2025-03-01T23:50 +%s`, and a recording of an hour from then.
    constexpr std::uint64_t start = 1'740'873'000 * second;
    const auto seconds_in = [](const char* text) {
        return to_seconds(ClockTime(text).wall_time(start, start + 3600 * second) - start + 1000 * second) - 1000;
    };
    EXPECT_EQ(seconds_in("2025-03-01T23:50:30.5Z"), 30.5);
    EXPECT_EQ(seconds_in(" 2025-03-02 00:55 +01:00"), 300);
    EXPECT_EQ(seconds_in("00:10z"), 1200);
    EXPECT_EQ(seconds_in("23:45 UTC"), -300);
    EXPECT_EQ(seconds_in("1:00Z"), 4200);
    for (const char* const text : {"25:00", "12:", "2025-02-30", "12:00pm", "Z"}) {
        EXPECT_THROW(ClockTime{text}, Error) << text;
    }
}

} // namespace
} // namespace memsample::test
