#pragma once

#include "elf/supplement.hpp"
#include "elf/symbol_table.hpp"
#include "names/source_names.hpp"
#include "names/type_clue.hpp"

#include <functional>

namespace memsample {

struct DwarfUnit;
class UnitCode;
class TypeReader;

/// Lines, inline chains and variables from DWARF, less those of what the linker dropped. It reads a compilation unit
/// only when asked about it.
class DwarfIndex {
public:
    /// Finds the file that dwz moved shared entries to. It may return null.
    using FindSupplement = std::function<std::unique_ptr<ElfFile>(const SupplementLink&)>;

    /// `elf` and `symbols` must outlast it.
    DwarfIndex(ElfFile& elf, const SymbolTable& symbols, const FindSupplement& find_supplement);
    ~DwarfIndex();

    /// Innermost first; empty if no unit has code at the address.
    std::vector<SourceFrame> frames_at(std::uint64_t address);
    /// Whether a C function of this name was compiled, where an alias is only declared. This reads every unit.
    bool defines_function(std::string_view name);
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
    void for_each_unit_code(const std::function<void(UnitCode&)>& visit);
    /// False for a variable that the linker dropped.
    bool is_linked(const SourceVariable& variable) const;
    /// The first .dwo file that a lookup needed and didn't find; empty if there was none.
    const std::string& missing_split_file() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace memsample
