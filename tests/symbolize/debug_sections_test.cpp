// Debug info in its less usual places must give what it gives in the usual one.

#include "elf/code_layout.hpp"
#include "elf/mini_debug_info.hpp"
#include "symbolize/toolchain.hpp"

namespace memsample::test {
namespace {

using testing::HasSubstr;

std::string describe_type(const SourceType* type) {
    std::string text = type != nullptr ? type->name + " {" : "";
    for (std::size_t index = 0; type != nullptr && index < type->members.size(); ++index) {
        const SourceType::Member& member = type->members[index];
        text += fmt::format(" {} at {} {};", member.name, member.offset, describe_type(member.type.get()));
    }
    return text;
}

class DebugSections : public ToolchainTest {
protected:
    /// All frames and variables at the symbols of `plain`.
    std::string describe(const std::string& path, const SearchPaths& paths = {}) const {
        NamedBinary binary(path, paths);
        std::string text;
        for (const ListedSymbol& function : list_symbols("plain")) {
            for (std::uint64_t at = 0; at < function.size; ++at) {
                for (const SourceFrame& frame : binary.frames_at(function.address + at)) {
                    text += fmt::format("{} {}:{}\n", frame.function, frame.file, frame.line);
                }
            }
        }
        for (const SourceVariable& variable : binary.names.variables_in(0, mib)) {
            text += fmt::format("{} {}:{} {}\n", variable.name, variable.file, variable.line,
                                describe_type(variable.type.get()));
        }
        return text + join(binary.finder.take_notes(), "\n");
    }
};

class Dwz : public DebugSections {
protected:
    void SetUp() override {
        if (!is_installed("dwz")) {
            GTEST_SKIP() << "dwz is not installed";
        }
    }

    void build(const std::string& flags) const {
        shell("build() { c++ -O2 -g " + flags + R"sh( -DNUMBER=$1 -c "$src/names/records.cpp" $2 -o $3; }
            build 2 "" a.o; build 2 -DSECOND_UNIT b.o; build 3 "" c.o
            c++ a.o b.o -o plain; c++ c.o b.o -o sibling)sh");
    }

    /// The script finds copies of both programs in `work`, and leaves the first at `work/app`.
    std::string after(const std::string& script, const SearchPaths& paths = {}) const {
        shell("rm -rf work away; mkdir work away; cp plain work/app; cp sibling work/other; cd work; " + script);
        return describe(folder / "work/app", paths);
    }
};

TEST_F(Dwz, EveryFormGivesTheSameNamesChainsVariablesAndTypes) {
    const std::string split = "for n in app other; do objcopy --only-keep-debug $n $n.debug; strip $n; done; ";
    for (const std::string version : {"-gdwarf-4", "-gdwarf-5"}) {
        build(version);
        const std::string expected = describe(folder / "plain");
        ASSERT_THAT(expected, HasSubstr("store::Record::total() const"));
        ASSERT_THAT(expected, HasSubstr(" y at 8"));
        EXPECT_EQ(after("dwz app"), expected);
        for (const std::string dwz : {"dwz ", "dwz --dwarf-5 "}) {
            SCOPED_TRACE(fmt::format("{} {}", version, dwz));
            for (const std::string& script : {
                     dwz + "-m \"$PWD/common\" app other",
                     dwz + "-r -m ../away/common app other",
                     dwz + "-m common -M /gone/common app other",
                     dwz + "-m common app other; for n in app common; do objcopy --compress-debug-sections $n; done",
                     fmt::format("{} mkdir .debug; mv *.debug .debug; cd .debug; {} -r -m ../../away/common *.debug",
                                 split, dwz),
                 }) {
                EXPECT_EQ(after(script), expected) << script;
            }
            const std::string moved = dwz + "-m ../away/any -M /gone/common ";
            EXPECT_EQ(after(fmt::format("{} {} *.debug; mv app.debug ../away", split, moved),
                            {.debug_dirs = {folder / "away"}}),
                      expected);
            EXPECT_EQ(after(moved + "app other; mkdir ../away/gone; mv ../away/any ../away/gone/common",
                            {.symfs = folder / "away"}),
                      expected);
        }
    }
}

TEST_F(Dwz, ASupplementOfAnotherBuildIsNotUsed) {
    build("");
    for (const std::string dwz : {"dwz ", "dwz --dwarf-5 "}) {
        const std::string names =
            after(fmt::format("{0} -m common app other; cc -g \"$src/table.c\" -o x; cp x y; {0} -m common x y", dwz));
        EXPECT_THAT(names, HasSubstr("is from another build"));
        EXPECT_THAT(names, HasSubstr("spare_total(int)"));
        EXPECT_THAT(names, testing::Not(HasSubstr("Position")));
    }
}

TEST_F(Dwz, ASupplementMayHoldOnlyStrings) {
    write_file(folder / "a.c", "struct { int shared_member; } shared_name;\nint main(void) { return 0; }\n");
    write_file(folder / "b.c", "char shared_name, shared_member;\nvoid _start(void) {}\n");
    shell("cc -g a.c -o plain; cc -g -nostdlib b.c -o sibling");
    EXPECT_THAT(after("dwz -m common app other; ! readelf -S common | grep debug_info"),
                HasSubstr("shared_member at 0"));
}

TEST_F(Dwz, DamageLosesNamesAndNothingElse) {
    build("");
    shell("cp plain app; dwz --dwarf-5 -m common app sibling");
    const std::uint64_t address = list_symbols("app").back().address;
    std::mt19937_64 random(1);
    for (int trial = 0; trial < 150; ++trial) {
        NamedBinary binary(
            damage("app", std::array{".debug_sup", ".debug_abbrev", ".debug_info"}.at(trial % 3), random));
        EXPECT_FALSE(binary.frames_at(address).empty());
        EXPECT_FALSE(binary.names.variables_in(0, mib).empty());
    }
}

class MiniDebugInfo : public DebugSections {
protected:
    /// As Fedora does, it packs only those symbols that .dynsym lacks.
    void SetUp() override {
        shell(R"sh(cc -O0 -shared -fPIC -DLIBRARY "$src/table.c" -o plain
            objcopy --only-keep-debug plain mini; objcopy -S --keep-symbol=read_entry mini; xz mini
            strip plain -o app; objcopy --add-section .gnu_debugdata=mini.xz app)sh");
    }
};

TEST_F(MiniDebugInfo, AddsToTheDynamicSymbols) {
    EXPECT_THAT(describe(folder / "plain"), testing::AllOf(HasSubstr("read_entry"), HasSubstr("walk_table")));
    NamedBinary binary(folder / "app");
    shell("objcopy -R .eh_frame -R .eh_frame_hdr app bare");
    const auto bare = ElfFile::open(fs::path(folder / "bare"));
    CodeLayout layout(*bare);
    for (const ListedSymbol& symbol : list_symbols("plain")) {
        EXPECT_EQ(binary.frames_at(symbol.address + 1).at(0).function, symbol.name);
        EXPECT_EQ(layout.function_at(binary.offset_of(symbol.address + 1)).value().size, symbol.size);
    }
}

TEST_F(MiniDebugInfo, IsIgnoredIfItIsTooLargeOrDamaged) {
    const std::size_t size = shell("xz -dc mini.xz").size();
    const auto elf = ElfFile::open(fs::path(folder / "app"));
    EXPECT_NE(open_mini_debug_info(*elf, size + 1), nullptr);
    EXPECT_EQ(open_mini_debug_info(*elf, size - 1), nullptr);
    std::mt19937_64 random(1);
    for (int trial = 0; trial < 100; ++trial) {
        EXPECT_EQ(open_mini_debug_info(*ElfFile::open(fs::path(damage("app", ".gnu_debugdata", random)))), nullptr);
    }
}

class DebugFrames : public ToolchainTest {
protected:
    /// One assembly, with its rules in either section. Its dropped functions have frames of many sizes.
    void SetUp() override {
        std::string dropped;
        for (int number = 1; number <= 80; ++number) {
            dropped += fmt::format("void dropped_{0}(void) {{ volatile char room[{0}00]; room[0] = 1; "
                                   "__asm__(\".skip 100\"); }}\n",
                                   number);
        }
        write_file(folder / "dropped.c", dropped);
        shell(R"sh(cc -O1 -g -S dropped.c "$src/names/deep_sites.c"; cc dropped.s deep_sites.s -pthread -o plain
            for n in dropped deep_sites; do sed -i '1i .cfi_sections .debug_frame' $n.s; cc -c $n.s; done)sh");
    }

    /// For each byte of the live functions, named by the symbols of `symbols`.
    std::map<std::string, std::string> rules_of(const std::string& name, const std::string& symbols) const {
        NamedBinary binary(folder / name);
        const auto elf = ElfFile::open(binary.files.binary);
        CodeLayout layout(*elf, [&] { return binary.finder.find_debug_file(binary.files, elf.get(), {}); });
        std::map<std::string, std::string> rules;
        for (const ListedSymbol& function : list_symbols(symbols)) {
            for (std::uint64_t at = 0; at < function.size && !function.name.starts_with("dropped"); ++at) {
                const std::uint64_t offset = binary.offset_of(function.address + at);
                const UnwindRule rule = layout.unwind_rule_at(offset).value_or(UnwindRule{});
                rules[function.name] += fmt::format("{}+{},{},{} ", rule.frame.base, rule.frame.offset,
                                                    rule.registers[UnwindRule::frame_pointer].offset,
                                                    layout.function_at(offset).value_or(FunctionExtent{}).size);
            }
        }
        return rules;
    }
};

TEST_F(DebugFrames, GiveTheRulesOfEhFrameWhereverTheyAreAndWhateverWasDropped) {
    const auto expected = rules_of("plain", "plain");
    ASSERT_THAT(expected.at("main"), testing::StartsWith("7+8,0,"));
    for (const std::string linker : {"bfd", "gold"}) {
        shell("cc -fuse-ld=" + linker + " -Wl,--gc-sections dropped.o deep_sites.o -pthread -o linked");
        for (const std::string script :
             {"cp linked app", "objcopy --compress-debug-sections=zlib linked app",
              "objcopy --compress-debug-sections=zlib-gnu linked app",
              "objcopy --only-keep-debug --compress-debug-sections linked app.debug; strip linked -o app"}) {
            shell(script);
            EXPECT_EQ(rules_of("app", "linked"), expected) << linker << ": " << script;
        }
    }
}

TEST_F(DebugFrames, DamageLosesRulesAndNothingElse) {
    shell("cc deep_sites.o -pthread -o app");
    const std::vector<ListedSymbol> functions = list_symbols("app");
    std::mt19937_64 random(1);
    std::size_t found = 0;
    for (int trial = 0; trial < 200; ++trial) {
        const auto elf = ElfFile::open(fs::path(damage("app", ".debug_frame", random)));
        CodeLayout layout(*elf);
        for (const ListedSymbol& function : functions) {
            found += layout.unwind_rule_at(function.address + function.size / 2) ? 1 : 0;
        }
    }
    EXPECT_GT(found, 200U);
}

} // namespace
} // namespace memsample::test
