#pragma once

#include "elf/linked_image.hpp"
#include "names/dwarf_entries.hpp"
#include "names/line_table.hpp"
#include "names/overlap_index.hpp"

namespace memsample {

/// One stretch of the code of a unit or a function.
struct DieExtent {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    Dwarf_Die die{};
};

/// The functions and lines of one compilation unit, less those that the linker dropped.
///
/// Where it folded identical functions into one, several still claim an address. One of them is then chosen, together
/// with its own lines and its own symbol.
class UnitCode {
public:
    /// `line_section` is all of .debug_line. `image` must outlast it.
    UnitCode(const DwarfUnit& unit, ByteSpan line_section, const LinkedImage& image);

    struct Match {
        std::optional<Dwarf_Die> function;
        std::string_view symbol;   ///< empty if none is known to be that function's
        bool is_confirmed = false; ///< a symbol at the address has the function's name
        std::string file;
        std::uint32_t line = 0;
    };
    /// None if the unit has no live code there.
    std::optional<Match> find(std::uint64_t address);

    const std::vector<DieExtent>& functions() const { return functions_.all(); }
    const std::vector<LineSequence>& sequences() const { return sequences_.all(); }
    /// Empty if the index is not one of the unit's.
    std::string path_of(std::uint32_t file);

private:
    void add_sequences(ByteSpan line_section);
    bool is_live_function(std::uint64_t start, std::uint64_t size) const;
    const LineSequence* sequence_of(const DieExtent& function, std::uint64_t address);
    const LineRow* row_without_function(std::uint64_t address, std::size_t symbol_count);

    Dwarf_Die skeleton_;
    const LinkedImage& image_;
    OverlapIndex<LineSequence> sequences_;
    OverlapIndex<DieExtent> functions_;
    /// The unit's dropped code claims addresses up to here, so what lies below needs a closer look.
    std::uint64_t dropped_end_ = 0;
};

/// Whether `symbol` could be that of the function or variable `die`.
bool is_symbol_of(Dwarf_Die& die, std::string_view symbol);

std::vector<LineSequence> line_sequences_of(Dwarf_Die& unit, ByteSpan line_section);

} // namespace memsample
