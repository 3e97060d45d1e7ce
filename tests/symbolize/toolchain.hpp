#pragma once

#include "names/module_names.hpp"
#include "support/files.hpp"
#include "support/subprocess.hpp"
#include "support/text.hpp"

#include <gmock/gmock.h>

#include <random>

namespace memsample::test {

inline ModuleFiles files_for(const std::string& path) {
    ModuleFiles files{{.id = 1, .path = path}, std::make_shared<const File>(File::open(path))};
    if (const auto elf = ElfFile::open(files.binary)) {
        describe_module(files.module, *elf);
    }
    return files;
}

/// A binary's names, looked up by link-time address.
struct NamedBinary {
    explicit NamedBinary(const std::string& path, SearchPaths paths = {})
        : files(files_for(path)), finder(std::move(paths)), names(files, finder, {}) {}

    std::uint64_t offset_of(std::uint64_t address) const { return address - files.module.code_shift; }
    std::vector<SourceFrame> frames_at(std::uint64_t address) { return names.frames_at(offset_of(address)); }

    ModuleFiles files;
    FileFinder finder;
    ModuleNames names;
};

struct ListedSymbol {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::string name; ///< demangled, without its parameters
};

/// Builds programs in a folder of the test's own.
class ToolchainTest : public testing::Test {
protected:
    /// Runs a script in the folder, and expects it to succeed. `$src` is tests/workloads.
    std::string shell(const std::string& script) const {
        const Result result = run({"sh", "-ec", script}, {folder.path(), {"src=" + source("tests/workloads")}});
        EXPECT_EQ(result.status, 0) << script << "\n" << result.err;
        return result.out;
    }

    /// As nm has them. `kinds` are its letters.
    std::vector<ListedSymbol> list_symbols(const std::string& binary, std::string_view kinds = "tTW") const {
        std::vector<ListedSymbol> symbols;
        for (const std::string& line : split(shell("nm -CS --defined-only " + binary), '\n')) {
            if (const Words words = split(line, ' '); words.size() >= 4 && kinds.find(words[2]) != std::string::npos) {
                symbols.push_back({to_number(words[0], 16).value(), to_number(words[1], 16).value(),
                                   words[3].substr(0, words[3].find_first_of("(."))});
            }
        }
        return symbols;
    }

    /// A copy of `binary`, named `damaged`, with some bytes of one section changed.
    std::string damage(const std::string& binary, std::string_view section, std::mt19937_64& random) const {
        std::string bytes = read_file(folder / binary);
        const auto elf = ElfFile::open(fs::path(folder / binary));
        const std::string_view contents = as_text(elf->contents(section));
        const std::size_t start = bytes.rfind(contents);
        for (int count = 0; count < 3; ++count) {
            bytes.at(start + random() % contents.size()) = static_cast<char>(random());
        }
        write_file(folder / "damaged", bytes);
        return folder / "damaged";
    }

    TempDir folder;
};

} // namespace memsample::test
