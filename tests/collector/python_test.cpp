#include "protocol/python_lines.hpp"
#include "python/interpreter.hpp"
#include "python/stack_history.hpp"
#include "python/stack_reader.hpp"
#include "support/files.hpp"
#include "support/subprocess.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "symbolize/toolchain.hpp"
#include "x86/live_slots.hpp"

#include <gtest/gtest.h>

#include <random>

namespace memsample::test {
namespace {

using python::Place;

std::shared_ptr<const python::Function> function_in(const std::string& file, const std::string& name = "f") {
    return std::make_shared<const python::Function>(name, file);
}

/// Prints the version, and then for each code object of a library its first line, its table, and each instruction's
/// line.
constexpr const char* print_line_tables = R"(
import argparse, sys
def show(code):
    lines = [line or 0 for start, end, line in code.co_lines() for _ in range(start, end, 2)]
    print(code.co_firstlineno, ",".join(map(str, code.co_linetable)), *lines)
    for inner in code.co_consts:
        if hasattr(inner, "co_lines"):
            show(inner)
print(sys.version_info.minor)
show(compile(open(argparse.__file__).read(), "argparse", "exec")))";

void expect_lines_as_printed(const std::string& printed, unsigned minor) {
    const Words words = split(printed, ' ');
    Bytes table;
    for (const std::string& byte : split(words.at(1), ',')) {
        table.push_back(static_cast<std::uint8_t>(std::stoi(byte)));
    }
    for (std::uint32_t index = 2; index < words.size(); ++index) {
        ASSERT_EQ(agent::python::LineTable(table, std::stoi(words[0]), minor).find(2 * (index - 2)),
                  std::stoul(words[index]))
            << "in the code from line " << words[0];
    }
}

TEST(PythonLines, AreThoseThatPythonGives) {
    std::size_t codes = 0;
    for (const std::string& python :
         {std::string("/usr/bin/python3"), built("pythons/3.10/bin/python3"), built("pythons/3.12/bin/python3"),
          built("pythons/3.13/bin/python3"), built("pythons/3.14/bin/python3")}) {
        const Words lines =
            fs::exists(python) ? split(trim(run({python, "-c", print_line_tables}).out), '\n') : Words();
        for (std::size_t index = 1; index < lines.size(); ++index, ++codes) {
            expect_lines_as_printed(lines[index], static_cast<unsigned>(std::stoul(lines[0])));
        }
    }
    if (codes == 0 && !fs::exists("/usr/bin/python3")) {
        GTEST_SKIP() << "Python is not installed";
    }
    EXPECT_GT(codes, 100);
}

TEST(PythonStacks, KeepTheFramesThatAreClosestToTheUser) {
    const Place user{function_in("/home/a/lib/app.py")};
    const Place generated{function_in("<string>")};
    const Place package{function_in("/venv/lib/python3.12/site-packages/numpy/core.py")};
    const Place command{function_in("/venv/bin/tool", "<module>")};
    const Place standard{function_in("/usr/lib/python3.11/json/decoder.py")};
    const Place frozen{function_in("<frozen runpy>")};
    EXPECT_EQ(python::own_frames({standard, generated, user, package, user, frozen}), python::Stack({user, user}));
    EXPECT_EQ(python::own_frames({package, generated}), python::Stack({generated}));
    EXPECT_EQ(python::own_frames({standard, package, command}), python::Stack({package, command}));
    EXPECT_EQ(python::own_frames({standard, frozen}), python::Stack({standard, frozen}));
}

TEST(PythonStacks, StringsOfEachWidthBecomeUtf8) {
    EXPECT_EQ(python::to_utf8(Bytes{'a', 0xe9}, 1), "aé");
    EXPECT_EQ(python::to_utf8(Bytes{0x70, 0x65, 0xe9, 0xdc}, 2), "数\ufffd");
    EXPECT_EQ(python::to_utf8(Bytes{0x0d, 0xf4, 1, 0, 9}, 4), "🐍");
}

struct NamingRates {
    double right = 0;
    double wrong = 0;
};

/// A thread runs line 1 for `share` of each period, and line 2 for the rest. It is looked at about every 2 ms.
NamingRates name_two_lines(std::uint64_t period, double share) {
    constexpr int samples = 4000;
    const auto function = function_in("app.py");
    const auto line_at = [&](std::uint64_t time) { return ratio(time % period, period) < share ? 1U : 2U; };
    std::mt19937_64 random(period); // NOLINT(cert-msc51-cpp): the test is the same each time.
    python::StackHistory history;
    NamingRates rates;
    std::uint64_t time = second;
    for (int index = 0; index < samples; ++index) {
        time += 2 * millisecond + random() % (200 * microsecond);
        history.add(time, {{function, line_at(time)}});
        const std::uint64_t sampled = time - 2 * millisecond - random() % (20 * millisecond);
        const python::Stack named = history.stack_at(sampled, {});
        if (!named.empty() && named[0].line != 0) {
            (named[0].line == line_at(sampled) ? rates.right : rates.wrong) += 1.0 / samples;
        }
    }
    return rates;
}

TEST(PythonStacks, LooksNameLongLinesAndSeldomMisnameShortOnes) {
    for (const std::uint64_t period : {7 * microsecond, 330 * microsecond, 3100 * microsecond, 11 * millisecond}) {
        for (const double share : {0.5, 0.7, 0.8, 0.9, 0.95, 0.99}) {
            EXPECT_LT(name_two_lines(period, share).wrong, 0.045) << period << " ns, " << share;
        }
    }
    EXPECT_GT(name_two_lines(7 * microsecond, 0.995).right, 0.95);
    const NamingRates slow = name_two_lines(100 * millisecond, 0.5);
    EXPECT_GT(slow.right, 0.9);
    EXPECT_EQ(slow.wrong, 0);
}

TEST(PythonStacks, ASampleInALibraryGoesToTheLineThatCallsItHoweverShort) {
    const auto own = function_in("app.py");
    const Place library{function_in("/site-packages/numpy.py"), 50};
    const python::Stack in_library{library, {own, 2}};
    const python::Stack usual{{own, 1}};
    const auto line_after = [&](std::uint64_t looks, const python::Sighting& sighting) {
        python::StackHistory history;
        for (std::uint64_t look = 0; look < looks; ++look) {
            history.add(2 * look, look % 100 == 10 ? in_library : usual);
        }
        return history.stack_at(2 * looks - 5, sighting).at(0).line;
    };
    EXPECT_EQ(line_after(100, {}), 1);
    EXPECT_EQ(line_after(100, {.running = library}), 0) << "one look only shows that it is not the usual line";
    EXPECT_EQ(line_after(100, {.running = library, .user = Place{own, 2}}), 2);
    EXPECT_EQ(line_after(1000, {.running = library}), 2);
}

TEST(PythonStacks, MemoryThatMakesNoSenseGivesNoneOrABoundedOne) {
    // Most words point into the same few pages, so that a walk gets far, and goes round in circles.
    constexpr std::uint64_t base = 1 << 20;
    constexpr std::uint64_t code_type = base + 64;
    std::size_t readings = 0;
    for (std::uint64_t seed = 0; seed < 2000; ++seed) {
        std::mt19937_64 random(seed);
        std::vector<std::uint64_t> words(512);
        for (std::uint64_t& word : words) {
            const std::array choices{code_type, base + random() % 400 * 8, random() % 256, random()};
            word = choices.at(random() % choices.size());
        }
        const agent::python::Layout& layout = agent::python::layouts.at(seed % agent::python::layouts.size());
        // One thread, whose descriptor is in order.
        words[0] = words[1] = words[4] = base + 16;
        words[2 + layout.thread.pthread / 8] = base + 16;
        words[2] = base + 16;
        words[2 + 0x2d0 / 8] = 7;
        python::StackReader reader(
            {.layout = &layout, .code_type = code_type, .main_interpreter = base},
            [&](std::uint64_t address, std::size_t size) {
                const ByteSpan all(reinterpret_cast<const std::uint8_t*>(words.data()), 8 * words.size());
                const ByteSpan rest = all.subspan(std::min<std::uint64_t>(address - base, all.size()));
                return Bytes(rest.begin(), rest.begin() + static_cast<std::ptrdiff_t>(std::min(size, rest.size())));
            });
        const auto reading = reader.read(7, second);
        readings += reading ? 1 : 0;
        EXPECT_LE(reading ? reading->stack.size() : 0, 128);
    }
    EXPECT_GT(readings, 0);
    EXPECT_LT(readings, 1000);
}

TEST(LiveSlots, AreFoundPastALoopButNotAfterAStore) {
    const Bytes code{0x48, 0x89, 0x45, 0xf0,  // mov [rbp-16], rax
                     0xff, 0xc8,              // again: dec eax
                     0x78, 0x02,              // js done
                     0xeb, 0xfa,              // jmp again
                     0x48, 0x8b, 0x4d, 0xf0,  // done: mov rcx, [rbp-16]
                     0x48, 0x8b, 0x55, 0xe8,  // mov rdx, [rbp-24]
                     0xff, 0xe0,              // jmp rax
                     0x48, 0x8b, 0x55, 0xe0}; // mov rdx, [rbp-32]
    const auto read = [&](std::uint64_t offset) {
        return Bytes(code.begin() + static_cast<std::ptrdiff_t>(std::min(offset, code.size())), code.end());
    };
    EXPECT_THAT(x86::find_live_slots(read, 0), testing::ElementsAre(x86::FrameSlot{x86::rbp, -24}));
}

using ColdPart = ToolchainTest;

TEST_F(ColdPart, IsFoundInAStrippedBinaryPastATailCall) {
    if (!ElfFile::open(fs::path("/bin/sh"))->is_x86()) {
        GTEST_SKIP() << "the assembler here is not for x86-64";
    }
    const auto function = [](std::string_view name, std::string_view body) {
        return fmt::format("{0}: .cfi_startproc; {1}; ret; .cfi_endproc; .size {0}, .-{0}\n", name, body);
    };
    write_file(folder / "a.s", function("cold", "nop; rare: .skip 300, 0x90") + function("other", "nop") +
                                   function("hot", "jz other; jnz cold; 1: jz rare; jc 1b"));
    shell("gcc -no-pie -nostdlib -Wl,-e,0 a.s -o whole; strip whole -o stripped");
    std::map<std::string, FunctionExtent> listed;
    for (const ListedSymbol& symbol : list_symbols("whole")) {
        listed[symbol.name] = {symbol.address, symbol.size};
    }
    const auto elf = ElfFile::open(fs::path(folder / "stripped"));
    CodeLayout layout(*elf);
    const FunctionExtent found = python::find_cold_part(*elf, layout, listed.at("hot"));
    EXPECT_EQ(found.address, listed.at("cold").address);
    EXPECT_EQ(found.size, 302U);
    EXPECT_EQ(python::find_cold_part(*elf, layout, listed.at("other")).size, 0U);
}

} // namespace
} // namespace memsample::test
