#include "advice/changes.hpp"
#include "report/try_hint.hpp"

#include <gtest/gtest.h>

#include <sstream>

namespace memsample {
namespace {

TEST(Changes, AreReadAsPeopleTypeThem) {
    const Change aligned = parse_change(" Align=4K@make_grid (my app.c:12) ");
    EXPECT_EQ(aligned.kind, ChangeKind::align);
    EXPECT_EQ(aligned.alignment, 4096);
    EXPECT_EQ(aligned.site, "make_grid (my app.c:12)");
    EXPECT_EQ(parse_change("pool@operator=").site, "operator=");
    EXPECT_EQ(parse_change("allocator=/opt/a@2/lib.so").library, "/opt/a@2/lib.so");
}

std::string try_command_text(const std::string& command, const std::string& change, std::size_t width = 100) {
    std::ostringstream out;
    write_try_command(out, try_command_for({.command = command}, {parse_change(change)}), width);
    return out.str();
}

TEST(TryCommand, KeepsNamesFromARecordingAsText) {
    EXPECT_EQ(try_command_text("./app 'a b'", "pool@$(x);y"),
              "  Measure it: memsample try --change 'pool@$(x);y' -- ./app 'a b'\n");
    for (const std::string command : {"./app; rm x", "./app `x`", "./app 'open", "./app \x1b[2J"}) {
        EXPECT_EQ(try_command_text(command, "stagger"), "  Measure it: memsample try --change stagger -- COMMAND\n")
            << command;
    }
}

TEST(TryCommand, IsBrokenSoThatItCanBePasted) {
    EXPECT_EQ(try_command_text("./app --steps 100", "stagger", 56),
              "  Measure it: memsample try --change stagger -- ./app \\\n    --steps 100\n");
    EXPECT_EQ(try_command_text("./app " + std::string(200, 'x'), "stagger"),
              "  Measure it: memsample try --change stagger -- COMMAND\n");
}

TEST(TryCommand, IsOnlyForAProgramThatWasLaunched) {
    EXPECT_TRUE(try_command_for({.command = "sleep 5", .target = "process 7"}, {parse_change("stagger")}).empty());
}

} // namespace
} // namespace memsample
