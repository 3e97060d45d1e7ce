#include "names/code_search.hpp"

#include "names/dwarf_types.hpp"
#include "names/unit_code.hpp"

#include <map>

namespace memsample {
namespace {

/// A function or an inlined call, with its code.
struct CodeEntry {
    Dwarf_Die die;
    std::vector<Extent> code;
};

/// Adds the calls that are inlined below `scope`, with those parts of their code that lie in `function`.
void add_inlined_calls(Dwarf_Die& scope, const DieExtent& function, std::vector<CodeEntry>& entries, int depth = 0) {
    for_each_child(scope, [&](Dwarf_Die& child) {
        if (dwarf_tag(&child) == DW_TAG_subprogram || depth > max_nesting) {
            return;
        }
        if (dwarf_tag(&child) == DW_TAG_inlined_subroutine) {
            CodeEntry call{child};
            for_each_range(child, [&](std::uint64_t start, std::uint64_t end) {
                if (start - function.address < function.size) {
                    call.code.push_back({start, end});
                }
            });
            if (!call.code.empty()) {
                entries.push_back(std::move(call));
            }
        }
        add_inlined_calls(child, function, entries, depth + 1);
    });
}

/// The unit's live functions, and all that is inlined in them. A function in two stretches has two entries.
std::vector<CodeEntry> code_entries_of(const UnitCode& unit) {
    std::vector<CodeEntry> entries;
    for (DieExtent function : unit.functions()) {
        entries.push_back({function.die, {{function.address, function.address + function.size}}});
        add_inlined_calls(function.die, function, entries);
    }
    return entries;
}

/// The array that is all of a struct, as in std::array; else the type itself.
Dwarf_Die unwrap_array(Dwarf_Die type) {
    std::vector<Dwarf_Die> members;
    if (dwarf_tag(&type) == DW_TAG_structure_type || dwarf_tag(&type) == DW_TAG_class_type) {
        for_each_child(type, [&](Dwarf_Die& child) {
            if (dwarf_tag(&child) == DW_TAG_member || dwarf_tag(&child) == DW_TAG_inheritance) {
                members.push_back(child);
            }
        });
    }
    return members.size() == 1 ? plain_type_of(members.front()).value_or(type) : type;
}

std::optional<std::int64_t> bound_of(Dwarf_Die& range, unsigned name) {
    Dwarf_Attribute attribute;
    if (dwarf_attr(&range, name, &attribute) == nullptr) {
        return std::nullopt;
    }
    // libdw would take a short unsigned form's top bit for a sign.
    if (Dwarf_Sword value = 0; (attribute.form == DW_FORM_sdata || attribute.form == DW_FORM_implicit_const) &&
                               dwarf_formsdata(&attribute, &value) == 0) {
        return value;
    }
    Dwarf_Word value = 0;
    return dwarf_formudata(&attribute, &value) == 0 ? std::optional(static_cast<std::int64_t>(value)) : std::nullopt;
}

void describe_elements(FoundVariable& variable, Dwarf_Die& declared) {
    variable.is_indirect =
        dwarf_tag(&declared) == DW_TAG_pointer_type || dwarf_hasattr(&declared, DW_AT_data_location) != 0;
    Dwarf_Die type = unwrap_array(declared);
    std::vector<Dwarf_Die> ranges;
    for_each_child(type, [&](Dwarf_Die& child) {
        if (dwarf_tag(&type) == DW_TAG_array_type && dwarf_tag(&child) == DW_TAG_subrange_type) {
            ranges.push_back(child);
        }
    });
    if (ranges.empty()) {
        return;
    }
    Dwarf_Die& slowest = variable.is_fortran ? ranges.back() : ranges.front();
    variable.first_index = bound_of(slowest, DW_AT_lower_bound).value_or(variable.is_fortran ? 1 : 0);
    const auto last = bound_of(slowest, DW_AT_upper_bound);
    const std::int64_t count = last ? *last - variable.first_index + 1 : bound_of(slowest, DW_AT_count).value_or(0);
    variable.element_size = count > 0 ? variable.size / static_cast<std::uint64_t>(count) : 0;
}

/// Collects the code of some lines, a unit at a time.
class LineFinder {
public:
    LineFinder(const LineRange& lines, LineSearch& result, const VisitFile& other_file)
        : lines_(lines), result_(result), other_file_(other_file) {}

    void search(UnitCode& unit) {
        std::map<std::uint32_t, bool> wanted_files;
        for (const LineSequence& sequence : unit.sequences()) {
            for (const LineRow& row : sequence.rows) {
                const auto [is_wanted, is_new] = wanted_files.try_emplace(row.file);
                if (is_new) {
                    is_wanted->second = is_wanted_file(unit.path_of(row.file));
                }
                const bool is_last = &row == &sequence.rows.back();
                if (is_wanted->second) {
                    add_row(row, is_last ? sequence.address + sequence.size : (&row)[1].address);
                }
            }
        }
        for (auto& [die, code] : code_entries_of(unit)) {
            if (dwarf_tag(&die) == DW_TAG_inlined_subroutine && distance(number_attribute(die, DW_AT_call_line)) == 0 &&
                is_wanted_file(file_attribute(die, DW_AT_call_file))) {
                std::ranges::copy(code, std::back_inserter(result_.code));
            }
        }
    }

private:
    bool is_wanted_file(const std::string& path) {
        const auto [verdict, is_new] = verdicts_.try_emplace(path);
        if (is_new) {
            std::error_code ignored;
            verdict->second = lines_.is_in(path) || std::filesystem::equivalent(path, lines_.file, ignored);
            if (!verdict->second) {
                other_file_(path);
            }
        }
        return verdict->second;
    }

    std::uint32_t distance(std::uint32_t line) const {
        return line < lines_.first ? lines_.first - line : line - std::min(line, lines_.last);
    }

    void add_row(const LineRow& row, std::uint64_t end) {
        if (row.address >= end || row.line == 0) {
            return;
        }
        if (distance(row.line) == 0) {
            result_.code.push_back({row.address, end});
        } else if (result_.nearest_line == 0 || distance(row.line) < distance(result_.nearest_line)) {
            result_.nearest_line = row.line;
        }
    }

    const LineRange& lines_;
    LineSearch& result_;
    const VisitFile& other_file_;
    std::map<std::string, bool> verdicts_;
};

} // namespace

void search_functions(DwarfIndex& dwarf, const VisitFunction& visit) {
    dwarf.for_each_unit_code([&](UnitCode& unit) {
        for (auto& [die, code] : code_entries_of(unit)) {
            Dwarf_Die owner;
            const bool fortran = dwarf_diecu(&die, &owner, nullptr, nullptr) != nullptr && is_fortran(owner);
            FoundFunction function{source_name(die, ""), fortran, std::move(code)};
            visit(function);
        }
    });
}

void search_variables(DwarfIndex& dwarf, const VisitVariable& visit) {
    dwarf.for_each_unit([&](DwarfUnit& unit) {
        const bool fortran = is_fortran(unit.entries);
        for_each_descendant(unit.entries, [&](Dwarf_Die& die, Dwarf_Die& parent) {
            if (const auto declared = describe_variable(die, parent); declared && dwarf.is_linked(*declared)) {
                FoundVariable variable{declared->name, fortran, declared->address, declared->size};
                if (auto type = plain_type_of(die)) {
                    describe_elements(variable, *type);
                }
                visit(variable);
            }
        });
    });
}

void search_lines(DwarfIndex& dwarf, const LineRange& lines, LineSearch& result, const VisitFile& other_file) {
    LineFinder finder(lines, result, other_file);
    dwarf.for_each_unit_code([&](UnitCode& unit) { finder.search(unit); });
}

} // namespace memsample
