#pragma once

// Reading single DWARF entries, and walking their tree.

#include "names/source_names.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <optional>

namespace memsample {

inline constexpr int max_nesting = 200;

/// The two differ in split DWARF, where the first has the line table.
struct DwarfUnit {
    Dwarf_Die skeleton;
    Dwarf_Die entries;
};

std::string_view text_attribute(Dwarf_Die& die, unsigned name);
std::uint32_t number_attribute(Dwarf_Die& die, unsigned name);
/// The path that a DW_AT_decl_file or DW_AT_call_file stands for.
std::string file_attribute(Dwarf_Die& die, unsigned name);
std::string full_path(const char* file, Dwarf_Die& unit);

/// GCC gives no linkage name to what is local to its file; `symbol` may have one.
std::string source_name(Dwarf_Die& die, std::string_view symbol);
/// None unless it is a variable with a fixed address. A thread-local one counts from `thread_local_origin`.
std::optional<SourceVariable> describe_variable(Dwarf_Die& die, Dwarf_Die& parent);
bool is_fortran(Dwarf_Die& unit);

/// Calls `visit(start, end)` for each stretch of its code.
/// Returns whether the list could be read to its end.
template <class Visit> bool for_each_range(Dwarf_Die& die, Visit visit) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    std::ptrdiff_t offset = 0;
    while ((offset = dwarf_ranges(&die, offset, &base, &start, &end)) > 0) {
        // The linker leaves discarded functions at address 0.
        if (start != 0 && end > start) {
            visit(start, end);
        }
    }
    return offset == 0;
}

template <class Visit> void for_each_child(Dwarf_Die& parent, Visit visit) {
    Dwarf_Die child;
    for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
        visit(child);
    }
}

/// Calls `visit(die, parent)` for all below `parent`.
template <class Visit> void for_each_descendant(Dwarf_Die& parent, const Visit& visit, int depth = 0) {
    for_each_child(parent, [&](Dwarf_Die& child) {
        visit(child, parent);
        if (depth < max_nesting) {
            for_each_descendant(child, visit, depth + 1);
        }
    });
}

} // namespace memsample
