#include "names/code_search.hpp"

#include "names/dwarf_types.hpp"

#include <map>

namespace memsample {
namespace {

std::vector<Extent> code_of(Dwarf_Die& die) {
    std::vector<Extent> code;
    for_each_range(die, [&](std::uint64_t start, std::uint64_t end) { code.push_back({start, end}); });
    return code;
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

bool is_same_file(const std::string& path, const LineRange& lines) {
    std::error_code ignored;
    return lines.is_in(path) || std::filesystem::equivalent(path, lines.file, ignored);
}

} // namespace

void search_functions(DwarfIndex& dwarf, const VisitFunction& visit) {
    dwarf.for_each_unit([&](DwarfUnit& unit) {
        const bool fortran = is_fortran(unit.entries);
        for_each_descendant(unit.entries, [&](Dwarf_Die& die, Dwarf_Die&) {
            if (dwarf_tag(&die) != DW_TAG_subprogram && dwarf_tag(&die) != DW_TAG_inlined_subroutine) {
                return;
            }
            if (std::vector<Extent> code = code_of(die); !code.empty()) {
                FoundFunction function{source_name(die, ""), fortran, std::move(code)};
                visit(function);
            }
        });
    });
}

void search_variables(DwarfIndex& dwarf, const VisitVariable& visit) {
    dwarf.for_each_unit([&](DwarfUnit& unit) {
        const bool fortran = is_fortran(unit.entries);
        for_each_descendant(unit.entries, [&](Dwarf_Die& die, Dwarf_Die& parent) {
            if (const auto declared = describe_variable(die, parent)) {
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
    std::map<std::string, bool> verdicts;
    const auto is_wanted_file = [&](const std::string& path) {
        const auto [verdict, added] = verdicts.try_emplace(path);
        if (added && !(verdict->second = is_same_file(path, lines))) {
            other_file(path);
        }
        return verdict->second;
    };
    const auto distance = [&](std::uint32_t line) {
        return line < lines.first ? lines.first - line : line - std::min(line, lines.last);
    };
    dwarf.for_each_unit([&](DwarfUnit& unit) {
        Dwarf_Lines* table = nullptr;
        std::size_t count = 0;
        std::map<const char*, bool> own_verdicts;
        dwarf_getsrclines(&unit.skeleton, &table, &count);
        for (std::size_t index = 0; index + 1 < count; ++index) {
            Dwarf_Line* const line = dwarf_onesrcline(table, index);
            const auto [verdict, added] = own_verdicts.try_emplace(dwarf_linesrc(line, nullptr, nullptr));
            verdict->second = added ? is_wanted_file(full_path(verdict->first, unit.skeleton)) : verdict->second;
            Extent code;
            int number = 0;
            bool ends_sequence = false;
            dwarf_lineaddr(line, &code.begin);
            dwarf_lineaddr(dwarf_onesrcline(table, index + 1), &code.end);
            dwarf_lineno(line, &number);
            dwarf_lineendsequence(line, &ends_sequence);
            if (!verdict->second || ends_sequence || code.begin == code.end || number <= 0) {
                continue;
            }
            if (distance(number) == 0) {
                result.code.push_back(code);
            } else if (result.nearest_line == 0 || distance(number) < distance(result.nearest_line)) {
                result.nearest_line = number;
            }
        }
        for_each_descendant(unit.entries, [&](Dwarf_Die& die, Dwarf_Die&) {
            if (dwarf_tag(&die) == DW_TAG_inlined_subroutine && distance(number_attribute(die, DW_AT_call_line)) == 0 &&
                is_wanted_file(file_attribute(die, DW_AT_call_file))) {
                std::ranges::copy(code_of(die), std::back_inserter(result.code));
            }
        });
    });
}

} // namespace memsample
