#include "names/dwarf_index.hpp"

#include "names/demangle.hpp"
#include "support/text.hpp"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include <map>

namespace memsample {

struct DieExtent {
    std::uint64_t address;
    std::uint64_t size;
    Dwarf_Die die;
};

namespace {

constexpr int max_nesting = 200;

using DwarfHandle = std::unique_ptr<Dwarf, decltype(&dwarf_end)>;

DwarfHandle open_dwarf(ElfFile& elf) {
    elf.expand_debug_sections();
    return {dwarf_begin_elf(elf.handle(), DWARF_C_READ, nullptr), dwarf_end};
}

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

/// The path that a DW_AT_decl_file or DW_AT_call_file stands for.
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

void add_ranges(Dwarf_Die& die, ExtentIndex<DieExtent>& index) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (std::ptrdiff_t offset = 0; (offset = dwarf_ranges(&die, offset, &base, &start, &end)) > 0;) {
        // The linker leaves discarded functions at address 0.
        if (start != 0 && end > start) {
            index.add({start, end - start, die});
        }
    }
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

/// Appends the inlined calls within `scope` that cover `address`, outermost first.
void find_inlined(Dwarf_Die& scope, std::uint64_t address, std::vector<Dwarf_Die>& chain, int depth = 0) {
    const std::size_t before = chain.size();
    for_each_child(scope, [&](Dwarf_Die& child) {
        const int tag = dwarf_tag(&child);
        if (chain.size() > before || depth > max_nesting ||
            (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block)) {
            return;
        }
        const bool has_ranges = dwarf_hasattr(&child, DW_AT_low_pc) != 0 || dwarf_hasattr(&child, DW_AT_ranges) != 0;
        if (has_ranges ? dwarf_haspc(&child, address) == 1 : tag == DW_TAG_lexical_block) {
            if (tag == DW_TAG_inlined_subroutine) {
                chain.push_back(child);
            }
            find_inlined(child, address, chain, depth + 1);
        }
    });
}

/// GCC gives no linkage name to what is local to its file; `symbol` may have one.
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

std::optional<std::uint64_t> fixed_address(Dwarf_Die& variable) {
    Dwarf_Attribute location;
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    if (dwarf_getlocation(dwarf_attr(&variable, DW_AT_location, &location), &operations, &count) != 0 || count == 0 ||
        count > 2 || (count == 2 && operations[1].atom != DW_OP_plus_uconst)) {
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
    return SourceVariable{
        *address,       size, name, file_attribute(die, DW_AT_decl_file), number_attribute(die, DW_AT_decl_line),
        in_common_block};
}

bool is_fortran(Dwarf_Die& unit) {
    const int language = dwarf_srclang(&unit);
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 || language == DW_LANG_Fortran95 ||
           language == DW_LANG_Fortran03 || language == DW_LANG_Fortran08;
}

} // namespace

struct DwarfIndex::State {
    std::unique_ptr<ElfFile> supplement_file;
    DwarfHandle supplement{nullptr, dwarf_end};
    DwarfHandle dwarf{nullptr, dwarf_end};
    std::optional<ExtentIndex<DieExtent>> unit_ranges;
    std::map<Dwarf_CU*, ExtentIndex<DieExtent>> functions;
    std::string missing_split_file;

    template <class Visit> void for_each_unit(Visit visit) const {
        Dwarf_CU* unit = nullptr;
        Dwarf_Die die;
        while (dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
            visit(die);
        }
    }

    std::optional<Dwarf_Die> unit_at(std::uint64_t address) {
        if (Dwarf_Die die; dwarf_addrdie(dwarf.get(), address, &die) != nullptr) {
            return die;
        }
        // Clang writes no .debug_aranges.
        if (!unit_ranges) {
            unit_ranges.emplace();
            for_each_unit([this](Dwarf_Die& unit) { add_ranges(unit, *unit_ranges); });
            unit_ranges->seal();
        }
        const DieExtent* const found = unit_ranges->find(address);
        return found != nullptr ? std::optional(found->die) : std::nullopt;
    }

    /// The unit's entries, which split DWARF keeps in a .dwo file.
    Dwarf_Die entries_of(Dwarf_Die& unit) {
        std::uint8_t type = 0;
        Dwarf_Die split{};
        if (dwarf_cu_info(unit.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr) != 0 ||
            type != DW_UT_skeleton) {
            return unit;
        }
        if (split.cu == nullptr && missing_split_file.empty()) {
            missing_split_file =
                text_attribute(unit, dwarf_hasattr(&unit, DW_AT_dwo_name) != 0 ? unsigned{DW_AT_dwo_name}
                                                                               : unsigned{DW_AT_GNU_dwo_name});
        }
        return split.cu != nullptr ? split : unit;
    }

    const DieExtent* function_at(Dwarf_Die& unit, std::uint64_t address) {
        const auto [entry, added] = functions.try_emplace(unit.cu);
        ExtentIndex<DieExtent>& index = entry->second;
        if (added) {
            Dwarf_Die entries = entries_of(unit);
            for_each_descendant(entries, [&](Dwarf_Die& die, Dwarf_Die&) {
                if (dwarf_tag(&die) == DW_TAG_subprogram) {
                    add_ranges(die, index);
                }
            });
            index.seal();
        }
        return index.find(address);
    }
};

DwarfIndex::DwarfIndex(ElfFile& elf, const FindSupplement& find_supplement) : state_(std::make_unique<State>()) {
    state_->dwarf = open_dwarf(elf);
    const char* path = nullptr;
    const void* build_id = nullptr;
    const ssize_t size = state_->dwarf ? dwelf_dwarf_gnu_debugaltlink(state_->dwarf.get(), &path, &build_id) : 0;
    if (size > 0) {
        state_->supplement_file =
            find_supplement(path, to_hex({static_cast<const std::uint8_t*>(build_id), static_cast<std::size_t>(size)}));
        if (state_->supplement_file) {
            state_->supplement = open_dwarf(*state_->supplement_file);
            dwarf_setalt(state_->dwarf.get(), state_->supplement.get());
        }
    }
}

DwarfIndex::~DwarfIndex() = default;

const std::string& DwarfIndex::missing_split_file() const {
    return state_->missing_split_file;
}

std::vector<SourceFrame> DwarfIndex::frames_at(std::uint64_t address, std::string_view symbol) {
    auto unit = state_->dwarf ? state_->unit_at(address) : std::nullopt;
    if (!unit) {
        return {};
    }
    SourceFrame frame;
    if (Dwarf_Line* const line = dwarf_getsrc_die(&*unit, address)) {
        int number = 0;
        dwarf_lineno(line, &number);
        frame = {"", full_path(dwarf_linesrc(line, nullptr, nullptr), *unit), static_cast<std::uint32_t>(number)};
    }
    const DieExtent* const function = state_->function_at(*unit, address);
    if (function == nullptr) {
        frame.function = demangle(symbol);
        return {frame};
    }
    Dwarf_Die outermost = function->die;
    std::vector<Dwarf_Die> inlined;
    find_inlined(outermost, address, inlined);
    std::vector<SourceFrame> frames;
    for (auto call = inlined.rbegin(); call != inlined.rend(); ++call) {
        frame.function = source_name(*call, "");
        frames.push_back(std::exchange(
            frame, {"", file_attribute(*call, DW_AT_call_file), number_attribute(*call, DW_AT_call_line)}));
    }
    frame.function = source_name(outermost, symbol);
    frames.push_back(frame);
    return frames;
}

ExtentIndex<SourceVariable> DwarfIndex::variables(bool only_fortran) {
    ExtentIndex<SourceVariable> index;
    state_->for_each_unit([&](Dwarf_Die& unit) {
        Dwarf_Die entries = state_->entries_of(unit);
        if (only_fortran && !is_fortran(entries)) {
            return;
        }
        for_each_descendant(entries, [&](Dwarf_Die& die, Dwarf_Die& parent) {
            if (auto variable = describe_variable(die, parent)) {
                index.add(std::move(*variable));
            }
        });
    });
    index.seal();
    return index;
}

} // namespace memsample
