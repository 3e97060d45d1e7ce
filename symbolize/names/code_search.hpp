#pragma once

// From names to places: the opposite way to DwarfIndex's lookups. These read every unit.

#include "names/dwarf_index.hpp"
#include "support/line_range.hpp"

namespace memsample {

/// From `begin` up to, but without, `end`.
struct Extent {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
};

/// A function's own code, or one of the places where it was inlined.
struct FoundFunction {
    std::string name;
    bool is_fortran = false;
    std::vector<Extent> code;
};

struct FoundVariable {
    std::string name;
    bool is_fortran = false;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    bool is_indirect = false;       ///< a pointer or an allocatable, whose data lies elsewhere
    std::uint64_t element_size = 0; ///< along an array's slowest index; 0 unless it is an array
    std::int64_t first_index = 0;
};

struct LineSearch {
    std::vector<Extent> code;       ///< with all that was inlined into those lines
    std::uint32_t nearest_line = 0; ///< with code, in a file of that name
};

using VisitFunction = std::function<void(FoundFunction&)>;
using VisitVariable = std::function<void(FoundVariable&)>;
using VisitFile = std::function<void(std::string_view)>;

// Places are link-time addresses.
void search_functions(DwarfIndex& dwarf, const VisitFunction& visit);
void search_variables(DwarfIndex& dwarf, const VisitVariable& visit);
/// Adds to `result`, and tells `other_file` of the files with other names.
void search_lines(DwarfIndex& dwarf, const LineRange& lines, LineSearch& result, const VisitFile& other_file);

} // namespace memsample
