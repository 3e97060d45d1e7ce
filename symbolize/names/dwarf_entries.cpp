#include "names/dwarf_entries.hpp"

#include "model/records.hpp"
#include "names/demangle.hpp"

#include <fmt/format.h>

#include <bit>
#include <filesystem>

namespace memsample {
namespace {

std::optional<std::uint64_t> thread_local_address(Dwarf_Attribute& location, const Dwarf_Op& constant) {
    Dwarf_Word offset = constant.number;
    Dwarf_Attribute indexed;
    if ((constant.atom == DW_OP_constx || constant.atom == DW_OP_GNU_const_index) &&
        (dwarf_getlocation_attr(&location, &constant, &indexed) != 0 || dwarf_formudata(&indexed, &offset) != 0)) {
        return std::nullopt;
    }
    return thread_local_origin + offset;
}

std::optional<std::uint64_t> fixed_address(Dwarf_Die& variable) {
    Dwarf_Attribute location;
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    if (dwarf_getlocation(dwarf_attr(&variable, DW_AT_location, &location), &operations, &count) != 0 || count == 0 ||
        count > 2) {
        return std::nullopt;
    }
    const unsigned last = operations[count - 1].atom;
    const bool is_thread_local = count == 2 && (last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address);
    if (is_thread_local) {
        return thread_local_address(location, operations[0]);
    }
    if (count == 2 && last != DW_OP_plus_uconst) {
        return std::nullopt;
    }
    Dwarf_Addr address = operations[0].number;
    Dwarf_Attribute indexed;
    const bool is_indexed = operations[0].atom == DW_OP_addrx || operations[0].atom == DW_OP_GNU_addr_index;
    if (is_indexed
            ? dwarf_getlocation_attr(&location, operations, &indexed) != 0 || dwarf_formaddr(&indexed, &address) != 0
            : operations[0].atom != DW_OP_addr) {
        return std::nullopt;
    }
    return address + (count == 2 ? operations[1].number : 0);
}

} // namespace

std::string_view text_attribute(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    const char* const text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
    return text != nullptr ? text : "";
}

std::uint32_t number_attribute(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &number) == 0
               ? static_cast<std::uint32_t>(number)
               : 0;
}

std::string full_path(const char* file, Dwarf_Die& unit) {
    if (file == nullptr) {
        return "";
    }
    // Reproducible builds record a relative directory, which libdw has already put in front.
    const std::filesystem::path directory = text_attribute(unit, DW_AT_comp_dir);
    return (directory.is_absolute() ? directory / file : std::filesystem::path(file)).lexically_normal().string();
}

std::string file_attribute(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word index = 0;
    Dwarf_Die unit;
    Dwarf_Die skeleton;
    std::uint8_t type = 0;
    if (dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &index) != 0 ||
        dwarf_cu_info(attribute.cu, nullptr, &type, &unit, &skeleton, nullptr, nullptr, nullptr) != 0) {
        return "";
    }
    Dwarf_Die& owner = type == DW_UT_split_compile && skeleton.cu != nullptr ? skeleton : unit;
    Dwarf_Files* files = nullptr;
    return dwarf_getsrcfiles(&owner, &files, nullptr) == 0
               ? full_path(dwarf_filesrc(files, index, nullptr, nullptr), owner)
               : "";
}

std::string source_name(Dwarf_Die& die, std::string_view symbol) {
    for (const std::string_view mangled :
         {text_attribute(die, DW_AT_linkage_name), text_attribute(die, DW_AT_MIPS_linkage_name), symbol}) {
        if (is_mangled(mangled)) {
            return demangle(mangled);
        }
    }
    const std::string_view name = text_attribute(die, DW_AT_name);
    return name.empty() ? demangle(symbol) : std::string(name);
}

std::optional<SourceVariable> describe_variable(Dwarf_Die& die, Dwarf_Die& parent) {
    const auto address = dwarf_tag(&die) == DW_TAG_variable ? fixed_address(die) : std::nullopt;
    if (address.value_or(0) == 0) {
        return std::nullopt;
    }
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    Dwarf_Word size = 0;
    if (dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &type) == nullptr ||
        dwarf_aggregate_size(&type, &size) != 0) {
        size = 0;
    }
    const bool in_common_block = dwarf_tag(&parent) == DW_TAG_common_block;
    std::string name = source_name(die, "");
    if (const std::string_view block = text_attribute(parent, DW_AT_name); in_common_block && block != "__BLNK__") {
        name = fmt::format("{}::{}", block, name);
    }
    return SourceVariable{*address,
                          size,
                          name,
                          file_attribute(die, DW_AT_decl_file),
                          number_attribute(die, DW_AT_decl_line),
                          in_common_block,
                          std::bit_cast<decltype(SourceVariable::entry)>(die)};
}

bool is_fortran(Dwarf_Die& unit) {
    const int language = dwarf_srclang(&unit);
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 || language == DW_LANG_Fortran95 ||
           language == DW_LANG_Fortran03 || language == DW_LANG_Fortran08;
}

} // namespace memsample
