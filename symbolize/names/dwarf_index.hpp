#pragma once

#include "elf/elf_file.hpp"
#include "elf/extent_index.hpp"
#include "names/source_names.hpp"
#include "names/type_clue.hpp"

#include <functional>

namespace memsample {

struct DwarfUnit;
class TypeReader;

/// Lines, inline chains and variables from DWARF. It reads a compilation unit only when asked about it.
class DwarfIndex {
public:
    /// Finds the file that dwz moved shared entries to, given its recorded path and build id.
    using FindSupplement =
        std::function<std::unique_ptr<ElfFile>(const std::string& path, const std::string& build_id)>;

    DwarfIndex(ElfFile& elf, const FindSupplement& find_supplement);
    ~DwarfIndex();

    /// Innermost first; empty if no unit covers the address. `symbol` is the mangled name of the function there.
    std::vector<SourceFrame> frames_at(std::uint64_t address, std::string_view symbol);
    /// Every variable with a fixed address. This reads every unit, or every Fortran one.
    ExtentIndex<SourceVariable> variables(bool only_fortran);
    /// See AccessTyper.
    TypedPlace type_access(std::uint64_t address, std::span<const TypeClue> clues,
                           const std::function<const SourceVariable*(std::uint64_t)>& find_global);
    /// For one of `variables`. Null unless it, or each of its elements, has members.
    std::shared_ptr<const SourceType> type_of(const SourceVariable& variable);
    /// The Dwarf_Die of the function at an address, if there is one.
    std::optional<std::array<void*, 4>> function_entry(std::uint64_t address);
    TypeReader& types();
    void for_each_unit(const std::function<void(DwarfUnit&)>& visit);
    /// The first .dwo file that a lookup needed and didn't find; empty if there was none.
    const std::string& missing_split_file() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace memsample
