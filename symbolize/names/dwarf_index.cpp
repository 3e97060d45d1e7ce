#include "names/dwarf_index.hpp"

#include "model/records.hpp"
#include "names/access_typer.hpp"
#include "names/demangle.hpp"
#include "names/unit_code.hpp"
#include "support/text.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <set>

namespace memsample {
namespace {

using DwarfHandle = std::unique_ptr<Dwarf, decltype(&dwarf_end)>;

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
    State(const ElfFile& elf, const SymbolTable& symbols) : image(elf, symbols), file(elf.file()) {}

    LinkedImage image;
    std::unique_ptr<ElfFile> supplement_file;
    DwarfHandle supplement{nullptr, dwarf_end};
    DwarfHandle dwarf{nullptr, dwarf_end};
    ByteSpan line_section;
    std::optional<OverlapIndex<DieExtent>> unit_ranges;
    std::map<Dwarf_CU*, UnitCode> unit_codes;
    std::optional<std::set<std::string_view>> defined_functions;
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

    void add_ranges_of(Dwarf_Die& unit) {
        const auto add = [&](std::uint64_t start, std::uint64_t end) {
            if (image.is_code(start)) {
                unit_ranges->add({start, end - start, unit});
            }
        };
        // In DWARF 4, a dropped function at -1 breaks the list off. The line table still covers all the code.
        if (!for_each_range(unit, add)) {
            for (const LineSequence& sequence : line_sequences_of(unit, line_section)) {
                add(sequence.address, sequence.address + sequence.size);
            }
        }
    }

    /// The units that claim the address, in the order of linking. Of several copies of a function, the first is kept.
    std::vector<const DieExtent*> units_at(std::uint64_t address) {
        // .debug_aranges would give only one of them, and Clang doesn't write it.
        if (!unit_ranges) {
            unit_ranges.emplace();
            for_each_unit([this](Dwarf_Die& unit) { add_ranges_of(unit); });
            unit_ranges->seal();
        }
        return unit_ranges->covering(address);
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
            throw_on_lack_of_memory(dwarf_cu_getdwarf(split.cu));
        } else if (missing_split_file.empty()) {
            missing_split_file = name;
        }
        return split.cu != nullptr ? split : unit;
    }

    UnitCode& code_of(Dwarf_Die unit) {
        auto known = unit_codes.find(unit.cu);
        if (known == unit_codes.end()) {
            known = unit_codes.try_emplace(unit.cu, DwarfUnit{unit, entries_of(unit)}, line_section, image).first;
        }
        return known->second;
    }

    /// The first claim that a symbol confirms, or else the first.
    std::optional<UnitCode::Match> code_at(std::uint64_t address) {
        // Every unit that had a copy of an inline function may claim the one that was kept.
        constexpr std::size_t most_units = 8;
        std::vector<const DieExtent*> units = units_at(address);
        units.resize(std::min(units.size(), most_units));
        std::optional<UnitCode::Match> first;
        for (const DieExtent* unit : units) {
            auto match = code_of(unit->die).find(address);
            if (match && match->is_confirmed) {
                return match;
            }
            if (!first) {
                first = std::move(match);
            }
        }
        // In DWARF 4, a made-up address can end a unit's list of ranges early, or move all that follow it.
        if (Dwarf_Die unit; !first && dwarf_addrdie(dwarf.get(), address, &unit) != nullptr) {
            return code_of(unit).find(address);
        }
        return first;
    }
};

DwarfIndex::DwarfIndex(ElfFile& elf, const SymbolTable& symbols, const FindSupplement& find_supplement)
    : state_(std::make_unique<State>(elf, symbols)) {
    use_gnu_supplement_forms(elf);
    state_->dwarf.reset(elf.begin_dwarf());
    if (!state_->dwarf) {
        return;
    }
    state_->line_section = elf.debug_contents(".debug_line");
    if (const auto link = supplement_link_of(elf)) {
        state_->supplement_file = as_readable_supplement(find_supplement(*link));
    }
    if (state_->supplement_file) {
        state_->supplement.reset(state_->supplement_file->begin_dwarf());
    }
    // Left with none, libdw would open the path itself, and wait on a FIFO. This is its mark for "not found".
    dwarf_setalt(state_->dwarf.get(),
                 state_->supplement ? state_->supplement.get() : std::bit_cast<Dwarf*>(UINTPTR_MAX));
}

DwarfIndex::~DwarfIndex() = default;

const std::string& DwarfIndex::missing_split_file() const {
    return state_->missing_split_file;
}

std::vector<SourceFrame> DwarfIndex::frames_at(std::uint64_t address) {
    const auto match = state_->code_at(address);
    if (!match) {
        return {};
    }
    SourceFrame frame{"", match->file, match->line};
    if (!match->function) {
        frame.function = demangle(match->symbol);
        return {frame};
    }
    Dwarf_Die outermost = *match->function;
    std::vector<Dwarf_Die> inlined;
    find_inlined(outermost, address, inlined);
    std::vector<SourceFrame> frames;
    for (auto call = inlined.rbegin(); call != inlined.rend(); ++call) {
        frame.function = source_name(*call, "");
        frames.push_back(std::exchange(
            frame, {"", file_attribute(*call, DW_AT_call_file), number_attribute(*call, DW_AT_call_line)}));
    }
    frame.function = source_name(outermost, match->symbol);
    frames.push_back(frame);
    return frames;
}

bool DwarfIndex::defines_function(std::string_view name) {
    if (!state_->defined_functions) {
        std::set<std::string_view>& names = state_->defined_functions.emplace();
        for_each_unit([&](DwarfUnit& unit) {
            for_each_child(unit.entries, [&](Dwarf_Die& die) {
                // A header's inline function may have the name of an alias, and is no code of its own.
                if (dwarf_tag(&die) == DW_TAG_subprogram && dwarf_hasattr(&die, DW_AT_declaration) == 0 &&
                    dwarf_hasattr(&die, DW_AT_inline) == 0) {
                    names.insert(text_attribute(die, DW_AT_name));
                }
            });
        });
    }
    return state_->defined_functions->contains(name);
}

bool DwarfIndex::is_linked(const SourceVariable& variable) const {
    // Those are checked against the symbols of their own section.
    if (variable.address >= static_cast<std::uint64_t>(thread_local_origin)) {
        return true;
    }
    const Symbol* const symbol = state_->image.symbols().variables.find(variable.address);
    if (symbol == nullptr) {
        return state_->image.may_hold_nameless_variable(variable.address);
    }
    // Fortran's common blocks and equivalences hold several variables under one symbol.
    auto die = std::bit_cast<Dwarf_Die>(variable.entry);
    if (Dwarf_Die unit; dwarf_diecu(&die, &unit, nullptr, nullptr) != nullptr && is_fortran(unit)) {
        return true;
    }
    return variable.in_common_block ||
           (symbol->address == variable.address && (symbol->size == variable.size || is_symbol_of(die, symbol->name)));
}

TypedPlace DwarfIndex::type_access(std::uint64_t address, std::span<const TypeClue> clues,
                                   const std::function<const SourceVariable*(std::uint64_t)>& find_global) {
    const auto match = state_->code_at(address);
    if (!match || !match->function) {
        return {};
    }
    Dwarf_Die die = *match->function;
    return state_->typer.type_access(die, clues, find_global);
}

std::shared_ptr<const SourceType> DwarfIndex::type_of(const SourceVariable& variable) {
    auto die = std::bit_cast<Dwarf_Die>(variable.entry);
    auto type = state_->types.elements_of(die);
    return type && !type->members.empty() ? type : nullptr;
}

std::optional<std::array<void*, 4>> DwarfIndex::function_entry(std::uint64_t address) {
    const auto match = state_->code_at(address);
    return match && match->function ? std::optional(std::bit_cast<std::array<void*, 4>>(*match->function))
                                    : std::nullopt;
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

void DwarfIndex::for_each_unit_code(const std::function<void(UnitCode&)>& visit) {
    for_each_unit([&](DwarfUnit& unit) {
        UnitCode code(unit, state_->line_section, state_->image);
        visit(code);
    });
}

ExtentIndex<SourceVariable> DwarfIndex::variables(bool only_fortran) {
    ExtentIndex<SourceVariable> index;
    // A dropped variable can claim the very place of a live one. The symbol's name then decides.
    std::vector<SourceVariable> unconfirmed;
    state_->for_each_unit([&](Dwarf_Die& unit) {
        Dwarf_Die entries = state_->entries_of(unit);
        if (only_fortran && !is_fortran(entries)) {
            return;
        }
        for_each_descendant(entries, [&](Dwarf_Die& die, Dwarf_Die& parent) {
            auto variable = describe_variable(die, parent);
            if (!variable || !is_linked(*variable)) {
                return;
            }
            if (const Symbol* const symbol = state_->image.symbols().variables.find(variable->address);
                symbol != nullptr && is_symbol_of(die, symbol->name)) {
                index.add(std::move(*variable));
            } else {
                unconfirmed.push_back(std::move(*variable));
            }
        });
    });
    for (SourceVariable& variable : unconfirmed) {
        index.add(std::move(variable));
    }
    index.seal();
    return index;
}

} // namespace memsample
