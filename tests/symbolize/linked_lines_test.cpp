// Lines in programs from which the linker dropped and folded code. There are two truths: the lines on which each
// function was written, and what addr2line says of the same objects when they are linked whole.

#include "names/line_table.hpp"
#include "profile/function_names.hpp"
#include "symbolize/toolchain.hpp"

#include <cstdlib>

namespace memsample::test {
namespace {

struct WrittenAt {
    std::string file;
    std::uint32_t first = 0;
    std::uint32_t last = 0;
};

/// Sources that are valid as C and as C++. Names tell what becomes of things: `live`, `twin` or `dropped`.
class PrunedProgram {
public:
    PrunedProgram() {
        add_function("shared.h", "static inline __attribute__((always_inline))", "live_inlined",
                     {"n = n * 31 + p[n & 7];", "return n ^ p[1];"});
        files["shared.h"] += "#ifdef __cplusplus\n#define SHARED inline\n#else\n#define SHARED static\n#endif\n";
        add_function("shared.h", "SHARED __attribute__((noinline))", "live_shared", loop(77));
        files["a.c"] = files["b.c"] = files["c.c"] = "#include \"shared.h\"\n";
        // The twins in b.c come first in the alphabet, and last in the link.
        for (const auto& [file, name] : {std::pair{"a.c", "twin_x"}, {"a.c", "twin_m"}, {"b.c", "twin_c"}}) {
            add_called(file, "__attribute__((noinline))", name, loop(50));
        }
        for (const char* name : {"twin_static_z", "twin_static_b"}) {
            add_called("a.c", "static __attribute__((noinline))", name, loop(60));
        }
        add_function("a.c", "", "dropped_large", Words(300, "p[2] += live_inlined(p, n); __asm__(\".skip 32\");"));
        for (int number = 0; number < 6; ++number) {
            add_called(number % 2 == 0 ? "a.c" : "b.c", "__attribute__((noinline))", fmt::format("live_{}", number),
                       loop(number + 2), "live_shared");
        }
        // This file's code and data are one section each, so gold leaves them at their offsets in those.
        for (int number = 0; number < 60; ++number) {
            add_function("c.c", "", fmt::format("dropped_{}", number),
                         {"__asm__(\".skip 100\");", fmt::format("return live_inlined(p, n + {});", number)});
        }
        for (int number = 0; number < 2000; ++number) {
            add_variable("c.c", fmt::format("dropped_data_{}", number));
        }
        add_called("c.c", "__attribute__((noinline, section(\".text.kept\")))", "live_kept", loop(90));
        add_variable("a.c", "live_data");
        add_function("a.c", "", "main", calls_ + Words{"return 0;"});
    }

    std::map<std::string, std::string> files;
    std::map<std::string, WrittenAt> places;

private:
    static Words loop(int step) {
        return {"long sum = 0;", "for (long at = 0; at < n; ++at) {",
                fmt::format("    sum += live_inlined(p, at * {});", step), "}", "return sum;"};
    }

    std::uint32_t next_line(const std::string& file) {
        auto& [counted_bytes, lines] = counted_[file];
        const std::string_view added = std::string_view(files[file]).substr(counted_bytes);
        counted_bytes += added.size();
        lines += static_cast<std::uint32_t>(std::ranges::count(added, '\n'));
        return lines + 1;
    }

    void add_variable(const std::string& file, const std::string& name) {
        places[name] = {file, next_line(file), next_line(file)};
        files[file] += fmt::format("volatile long {}[4];\n", name);
    }

    void add_function(const std::string& file, const std::string& prefix, const std::string& name, const Words& body) {
        const std::uint32_t first = next_line(file);
        files[file] += name == "main" ? "int main(int n, char** words) {\n"
                                      : fmt::format("{} long {}(volatile long* p, long n) {{\n", prefix, name);
        files[file] += join(body, "\n") + "\n}\n";
        places[name] = {file, first, next_line(file) - 1};
    }

    void add_called(const std::string& file, const std::string& prefix, const std::string& name, Words body,
                    const std::string& callee = "") {
        if (!callee.empty()) {
            body.insert(body.begin(), fmt::format("n += {}(p, n);", callee));
        }
        add_function(file, prefix, name, body);
        if (file != "a.c") {
            files["a.c"] += fmt::format("long {}(volatile long* p, long n);\n", name);
        }
        calls_.push_back(fmt::format("live_data[0] += {}((long*)words, n);", name));
    }

    Words calls_;
    std::map<std::string, std::pair<std::size_t, std::uint32_t>> counted_;
};

struct Build {
    std::string compiler;
    std::string flags;
    Words linkers;
};

const Words all_linkers{"bfd", "gold", "lld", "mold"};
/// Other versions of lld put dropped code at -1 or -2.
const Words other_tombstones{"lld -Wl,-z,dead-reloc-in-nonalloc=.debug_*=0xffffffffffffffff",
                             "lld -Wl,-z,dead-reloc-in-nonalloc=.debug_*=0xfffffffffffffffe"};

/// Set MEMSAMPLE_ALL_TOOLCHAINS for every combination, which takes some minutes.
std::vector<Build> builds_to_check() {
    if (std::getenv("MEMSAMPLE_ALL_TOOLCHAINS") == nullptr) {
        return {{"gcc", "-O2 -gdwarf-5", all_linkers},
                {"g++", "-O0 -gdwarf-4", {"gold", "lld"}},
                {"g++", "-O3 -flto", {"bfd"}},
                {"gcc", "-O1 -gsplit-dwarf", {"gold"}},
                {"clang++", "-O2 -gdwarf-5", {"gold", "lld"}},
                {"clang", "-O1 -gdwarf-4", {"bfd", "mold"}},
                {"gcc", "-O1 -fno-toplevel-reorder -gdwarf-4", other_tombstones}};
    }
    std::vector<Build> builds;
    for (const std::string compiler : {"gcc", "clang"}) {
        const std::string for_cpp = compiler == "gcc" ? "g++" : "clang++";
        // lld can't run GCC's plugin.
        const Words with_lto = compiler == "gcc" ? Words{"bfd", "gold", "mold"} : all_linkers;
        for (const std::string level : {"-O0", "-O1", "-O2", "-O3"}) {
            builds.push_back({compiler, level + " -gdwarf-4", all_linkers});
            builds.push_back({for_cpp, level + " -gdwarf-5", all_linkers});
            builds.push_back({compiler, level + " -flto", with_lto});
        }
        builds.push_back({for_cpp, "-O2 -gdwarf-4 -fno-pie -no-pie", all_linkers});
        builds.push_back({for_cpp, "-O2 -gdwarf-5", other_tombstones});
        builds.push_back({compiler, "-O2 -gdwarf-5 -gz", all_linkers});
        builds.push_back({compiler, "-O2 -gdwarf-5 -gsplit-dwarf", all_linkers});
        builds.push_back({for_cpp, "-O2 -gdwarf-4 -gsplit-dwarf", all_linkers});
    }
    return builds;
}

class LinkedLines : public ToolchainTest {
protected:
    void SetUp() override {
        for (const auto& [name, text] : program.files) {
            write_file(folder / name, text);
        }
    }

    void compile(const Build& build) const {
        shell(fmt::format("{0} -w -g {1} -ffunction-sections -fdata-sections -c a.c b.c; {0} -w -g {1} -c c.c",
                          build.compiler, build.flags));
    }

    /// Makes `whole` and `pruned`.
    void link(const Build& build, const std::string& linker) const {
        shell(fmt::format("set -f; link='{} -w -g {} -fuse-ld={} a.o b.o c.o'; $link -o whole; $link -o pruned "
                          "-Wl,--gc-sections {}",
                          build.compiler, build.flags, linker, linker == "bfd" ? "" : "-Wl,--icf=all"));
    }

    /// For every byte of `whole`'s live functions: the file and line of each frame.
    std::map<std::string, Words> reference_lines(const std::string& tool) const {
        std::string addresses;
        Words owners;
        for (const ListedSymbol& symbol : list_symbols("whole")) {
            const bool is_wanted = program.places.contains(symbol.name) && !symbol.name.starts_with("dropped");
            for (std::uint64_t at = 0; is_wanted && at < symbol.size; ++at) {
                addresses += fmt::format("{:#x}\n", symbol.address + at);
                owners.push_back(fmt::format("{} {}", symbol.name, symbol.size));
            }
        }
        write_file(folder / "addresses", addresses);
        std::map<std::string, Words> lines;
        std::size_t seen = 0;
        for (const std::string& line : split(trim(shell(tool + " -ai -e whole < addresses")), '\n')) {
            if (line.starts_with("0x")) {
                lines[owners.at(seen++)].emplace_back();
            } else {
                const std::string place = split(base_name(line), ' ').front();
                lines[owners.at(seen - 1)].back() +=
                    place.ends_with(":?") || place.ends_with(":0") ? "? " : place + " ";
            }
        }
        return lines;
    }

    /// Every line must be in the header or in the outermost function. Returns the frames as `reference_lines` has them.
    std::string check_frames(const std::vector<SourceFrame>& frames) const {
        const WrittenAt& place = program.places.at(plain_name(without_twins(frames.back().function)));
        std::string lines;
        for (const SourceFrame& frame : frames) {
            EXPECT_THAT(frame.function, testing::Not(testing::StartsWith("dropped")));
            EXPECT_TRUE(frame.line == 0 || base_name(frame.file) == "shared.h" ||
                        (base_name(frame.file) == place.file && frame.line >= place.first && frame.line <= place.last))
                << frame.function << " has " << frame.file << ":" << frame.line;
            lines += frame.line == 0 ? "? " : fmt::format("{}:{} ", base_name(frame.file), frame.line);
        }
        return lines;
    }

    void check_code(const std::string& tool) {
        const std::map<std::string, Words> reference = reference_lines(tool);
        NamedBinary binary(folder / "pruned");
        const testing::TestResult& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
        const int earlier_failures = result.total_part_count();
        for (const ListedSymbol& symbol : list_symbols("pruned")) {
            const bool is_wanted = program.places.contains(symbol.name) && !symbol.name.starts_with("dropped");
            for (std::uint64_t at = 0; is_wanted && at < symbol.size && result.total_part_count() == earlier_failures;
                 ++at) {
                SCOPED_TRACE(fmt::format("{}+{}", symbol.name, at));
                const std::vector<SourceFrame> frames = binary.frames_at(symbol.address + at);
                ASSERT_FALSE(frames.empty());
                EXPECT_TRUE(name_matches(symbol.name, frames.back().function)) << frames.back().function;
                const std::string lines = check_frames(frames);
                const std::string owner = plain_name(without_twins(frames.back().function));
                // With LTO, the two links may compile a function differently.
                if (const auto known = reference.find(fmt::format("{} {}", owner, symbol.size));
                    known != reference.end()) {
                    EXPECT_EQ(lines, known->second.at(at));
                    ++compared;
                }
                folded += without_twins(frames.back().function) != frames.back().function ? 1 : 0;
            }
        }
    }

    void check_data() {
        NamedBinary binary(folder / "pruned");
        for (const ListedSymbol& symbol : list_symbols("pruned", "bBdD")) {
            const auto offset = static_cast<std::int64_t>(binary.offset_of(symbol.address));
            for (const SourceVariable& variable : binary.names.variables_in(offset, 1)) {
                const auto place = program.places.find(variable.name);
                EXPECT_EQ(variable.line, place != program.places.end() ? place->second.first : 0) << variable.name;
            }
        }
    }

    PrunedProgram program;
    std::size_t compared = 0;
    std::size_t folded = 0;
};

TEST_F(LinkedLines, AgreeWithTheSourceAndWithAddr2lineInEveryToolchain) {
    for (const std::string tool : {"clang", "ld.gold", "ld.lld", "ld.mold", "llvm-addr2line"}) {
        if (!is_installed(tool)) {
            GTEST_SKIP() << tool << " is not installed";
        }
    }
    std::size_t links = 0;
    for (const Build& build : builds_to_check()) {
        compile(build);
        for (const std::string& linker : build.linkers) {
            SCOPED_TRACE(fmt::format("{} {} with {}", build.compiler, build.flags, linker));
            link(build, linker);
            const std::size_t before = compared;
            // GNU's addr2line 2.40 takes file 1 of DWARF 5 for file 0, and reads no split DWARF.
            const bool suits_gnu = build.compiler.starts_with('g') && build.flags.ends_with("-gdwarf-4");
            check_code(suits_gnu ? "addr2line" : "llvm-addr2line");
            check_data();
            EXPECT_GT(compared, before + 300);
            ++links;
        }
    }
    EXPECT_GT(folded, 0U);
    fmt::print("{} links, {} addresses compared, {} of them in folded code\n", links, compared, folded);
}

TEST_F(LinkedLines, SearchesFindNothingThatWasDropped) {
    const Build build{"gcc", "-O2"};
    compile(build);
    for (const std::string linker : {"bfd", "gold"}) {
        link(build, linker);
        NamedBinary binary(folder / "pruned");
        std::set<std::string> names;
        binary.names.for_each_function([&](const FoundFunction& function) {
            names.insert(function.name);
            for (const Extent& code : function.name == "live_inlined" ? function.code : std::vector<Extent>()) {
                EXPECT_EQ(binary.names.frames_at(code.begin).at(0).function, "live_inlined");
            }
        });
        binary.names.for_each_variable([&](const FoundVariable& variable) { names.insert(variable.name); });
        EXPECT_THAT(names, testing::IsSupersetOf({"live_kept", "live_inlined", "live_data"}));
        EXPECT_THAT(names, testing::Each(testing::Not(testing::StartsWith("dropped"))));

        for (const std::string name : {"dropped_large", "dropped_40", "live_kept"}) {
            const WrittenAt& place = program.places.at(name);
            LineSearch found;
            binary.names.find_lines({place.file, place.first, place.last}, found, [](std::string_view /*file*/) {});
            EXPECT_EQ(found.code.empty(), name.starts_with("dropped")) << name;
        }
    }
}

TEST_F(LinkedLines, AnAliasIsNoTwinAndCodeWithoutLinesGetsNoneOfItsNeighbours) {
    write_file(folder / "alias.c", "int real(int n) { return n + 1; }\n"
                                   "int other(int) __attribute__((alias(\"real\")));\n"
                                   "__asm__(\".type bare, @function; bare: ret; .size bare, 1\");\n"
                                   "int main(void) { return 0; }\n");
    shell("gcc -O0 -g -fno-toplevel-reorder alias.c -o app");
    NamedBinary binary(folder / "app");
    Words seen;
    for (const ListedSymbol& symbol : list_symbols("app")) {
        const SourceFrame frame = binary.frames_at(symbol.address).at(0);
        seen.push_back(fmt::format("{} is {}:{}", symbol.name, frame.function, frame.line));
    }
    EXPECT_THAT(seen, testing::IsSupersetOf({"real is real:1", "other is real:1", "bare is bare:0"}));
}

TEST_F(LinkedLines, ADamagedLineProgramGivesOrderedRowsOrNone) {
    shell("gcc -O2 -g -ffunction-sections \"$src/table.c\" -o app");
    std::mt19937_64 random(1);
    std::size_t sequences = 0;
    for (int trial = 0; trial < 300; ++trial) {
        const auto elf = ElfFile::open(fs::path(damage("app", ".debug_line", random)));
        for (const LineSequence& sequence : read_line_sequences(elf->contents(".debug_line"))) {
            ASSERT_FALSE(sequence.rows.empty());
            EXPECT_TRUE(std::ranges::is_sorted(sequence.rows, {}, &LineRow::address));
            ++sequences;
        }
    }
    EXPECT_GT(sequences, 100U);
}

} // namespace
} // namespace memsample::test
