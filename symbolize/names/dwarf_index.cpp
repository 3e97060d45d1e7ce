#include "names/dwarf_index.hpp"

#include "names/access_typer.hpp"
#include "names/demangle.hpp"
#include "support/text.hpp"

#include <elfutils/libdwelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>

namespace memsample {

struct DieExtent {
    std::uint64_t address;
    std::uint64_t size;
    Dwarf_Die die;
};

namespace {

using DwarfHandle = std::unique_ptr<Dwarf, decltype(&dwarf_end)>;

/// libdw's own handler would exit the process. Its type carries GCC's own attribute.
__attribute__((noreturn)) void throw_out_of_memory() {
    throw std::bad_alloc();
}

DwarfHandle open_dwarf(ElfFile& elf) {
    elf.expand_debug_sections();
    DwarfHandle dwarf(dwarf_begin_elf(elf.handle(), DWARF_C_READ, nullptr), dwarf_end);
    if (dwarf) {
        dwarf_new_oom_handler(dwarf.get(), throw_out_of_memory);
    }
    return dwarf;
}

/// libdw opens these paths itself, and would wait on a FIFO. Another user could swap one in after a look, so root
/// follows only its own binaries there.
bool may_open_split_file(const File& binary, const std::filesystem::path& build_folder, const std::string& name) {
    std::error_code ignored;
    const auto own = std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", binary.descriptor()), ignored);
    const std::array candidates{own.parent_path() / name, own.parent_path() / build_folder / name,
                                std::filesystem::path(own.string() + ".dwp")};
    struct stat status {};
    return (::geteuid() != 0 || (::fstat(binary.descriptor(), &status) == 0 && status.st_uid == 0)) &&
           std::ranges::none_of(candidates, [&](const auto& path) { return std::filesystem::is_other(path, ignored); });
}

void add_ranges(Dwarf_Die& die, ExtentIndex<DieExtent>& index) {
    for_each_range(die, [&](std::uint64_t start, std::uint64_t end) { index.add({start, end - start, die}); });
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

} // namespace

struct DwarfIndex::State {
    std::unique_ptr<ElfFile> supplement_file;
    DwarfHandle supplement{nullptr, dwarf_end};
    DwarfHandle dwarf{nullptr, dwarf_end};
    std::optional<ExtentIndex<DieExtent>> unit_ranges;
    std::map<Dwarf_CU*, ExtentIndex<DieExtent>> functions;
    std::shared_ptr<const File> file;
    std::map<Dwarf_CU*, bool> split_verdicts;
    std::string missing_split_file;
    TypeReader types;
    AccessTyper typer{types};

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
        if (dwarf_cu_info(unit.cu, nullptr, &type, nullptr, nullptr, nullptr, nullptr, nullptr) != 0 ||
            type != DW_UT_skeleton) {
            return unit;
        }
        const std::string name(text_attribute(
            unit, dwarf_hasattr(&unit, DW_AT_dwo_name) != 0 ? unsigned{DW_AT_dwo_name} : unsigned{DW_AT_GNU_dwo_name}));
        const auto [verdict, is_new] = split_verdicts.try_emplace(unit.cu);
        if (is_new) {
            verdict->second = may_open_split_file(*file, std::string(text_attribute(unit, DW_AT_comp_dir)), name);
        }
        if (verdict->second) {
            dwarf_cu_info(unit.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
        }
        if (split.cu != nullptr) {
            dwarf_new_oom_handler(dwarf_cu_getdwarf(split.cu), throw_out_of_memory);
        } else if (missing_split_file.empty()) {
            missing_split_file = name;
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
    state_->file = elf.file();
    const char* path = nullptr;
    const void* build_id = nullptr;
    const ssize_t size = state_->dwarf ? dwelf_dwarf_gnu_debugaltlink(state_->dwarf.get(), &path, &build_id) : 0;
    if (size > 0) {
        state_->supplement_file =
            find_supplement(path, to_hex({static_cast<const std::uint8_t*>(build_id), static_cast<std::size_t>(size)}));
        if (state_->supplement_file) {
            state_->supplement = open_dwarf(*state_->supplement_file);
        }
        // Left with none, libdw would open the path itself, and wait on a FIFO. This is its mark for "not found".
        dwarf_setalt(state_->dwarf.get(),
                     state_->supplement ? state_->supplement.get() : std::bit_cast<Dwarf*>(UINTPTR_MAX));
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

TypedPlace DwarfIndex::type_access(std::uint64_t address, std::span<const TypeClue> clues,
                                   const std::function<const SourceVariable*(std::uint64_t)>& find_global) {
    auto unit = state_->dwarf ? state_->unit_at(address) : std::nullopt;
    const DieExtent* const function = unit ? state_->function_at(*unit, address) : nullptr;
    if (function == nullptr) {
        return {};
    }
    Dwarf_Die die = function->die;
    return state_->typer.type_access(die, clues, find_global);
}

std::shared_ptr<const SourceType> DwarfIndex::type_of(const SourceVariable& variable) {
    auto die = std::bit_cast<Dwarf_Die>(variable.entry);
    auto type = state_->types.elements_of(die);
    return type && !type->members.empty() ? type : nullptr;
}

std::optional<std::array<void*, 4>> DwarfIndex::function_entry(std::uint64_t address) {
    auto unit = state_->dwarf ? state_->unit_at(address) : std::nullopt;
    const DieExtent* const function = unit ? state_->function_at(*unit, address) : nullptr;
    return function != nullptr ? std::optional(std::bit_cast<std::array<void*, 4>>(function->die)) : std::nullopt;
}

TypeReader& DwarfIndex::types() {
    return state_->types;
}

void DwarfIndex::for_each_unit(const std::function<void(DwarfUnit&)>& visit) {
    state_->for_each_unit([&](Dwarf_Die& die) {
        DwarfUnit unit{die, state_->entries_of(die)};
        visit(unit);
    });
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
