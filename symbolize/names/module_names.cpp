#include "names/module_names.hpp"

#include "names/allocation_namer.hpp"
#include "names/demangle.hpp"
#include "names/thread_symbols.hpp"
#include "names/twins.hpp"
#include "names/type_spelling.hpp"
#include "profile/code_map.hpp"
#include "support/page_size.hpp"
#include "support/units.hpp"

namespace memsample {
namespace {

bool has_dwarf(const std::unique_ptr<ElfFile>& elf) {
    return elf && elf->debug_info_size() > 0;
}

std::uint64_t find_code_shift(const Module& module, const ElfFile* binary, const ElfFile* debug_file) {
    if (module.was_read) {
        return static_cast<std::uint64_t>(module.code_shift);
    }
    const ElfFile* const elf = binary != nullptr ? binary : debug_file;
    const Segment* const code = elf != nullptr ? elf->code_segment() : nullptr;
    if (code == nullptr) {
        return 0;
    }
    if (elf->section(".text") != nullptr) {
        return code->address - code->offset;
    }
    // A debug file has lost its offsets. GNU linkers map the file as it lies; lld, whose code
    // starts within a page, moves it up by one.
    return elf->segments().front().address + (code->address % smallest_page_bytes != 0 ? smallest_page_bytes : 0);
}

} // namespace

ModuleNames::ModuleNames(const ModuleFiles& files, FileFinder& finder, std::stop_token stop)
    : files_(files), finder_(finder), stop_(std::move(stop)),
      binary_(files.binary ? ElfFile::open(files.binary) : finder.find_binary(files.module)),
      debug_file_(has_dwarf(binary_) ? nullptr : finder.find_debug_file(files, binary_.get(), stop_)),
      dwarf_file_(!finder.reads_dwarf() ? nullptr
                  : has_dwarf(binary_)  ? binary_.get()
                                        : debug_file_.get()),
      symbols_({debug_file_.get(), binary_.get()}),
      code_shift_(find_code_shift(files.module, binary_.get(), debug_file_.get())),
      is_system_library_(is_system_library(files.module.path)) {}

DwarfIndex* ModuleNames::dwarf() {
    if (!dwarf_ && dwarf_file_ != nullptr) {
        dwarf_.emplace(*dwarf_file_, symbols_, [this](const SupplementLink& link) {
            return finder_.find_supplement(files_, *dwarf_file_, link, stop_);
        });
    }
    return dwarf_ ? &*dwarf_ : nullptr;
}

std::vector<SourceFrame> ModuleNames::frames_at(std::uint64_t offset, bool with_lines) {
    const std::uint64_t address =
        (binary_ ? binary_->code_address(offset) : std::nullopt).value_or(offset + code_shift_);
    const std::vector<std::string_view> symbols = symbols_.function_names_at(address);
    DwarfIndex* const index = with_lines ? dwarf() : nullptr;
    std::vector<SourceFrame> frames = index != nullptr ? index->frames_at(address) : std::vector<SourceFrame>();
    if (frames.empty() && !symbols.empty()) {
        frames.push_back({demangle(symbols.front())});
    }
    if (!frames.empty()) {
        // The system's libraries are full of aliases, and are not worth reading whole for a twin.
        frames.back().function = with_twins(frames.back().function, symbols, [&](std::string_view name) {
            return index != nullptr && !is_system_library_ && index->defines_function(name);
        });
    }
    return frames;
}

void ModuleNames::to_addresses(TypeClue& clue) const {
    clue.first += code_shift_;
    clue.last += code_shift_;
    clue.offsets.front() =
        static_cast<std::int64_t>(clue.offsets.front() + (clue.root == TypeClue::module_base ? code_shift_ : 0));
}

const SourceVariable* ModuleNames::global_at(std::uint64_t address) {
    const Symbol* const symbol = symbols_.variables.find(address);
    const auto* const declarations = symbol != nullptr ? declarations_for(*symbol) : nullptr;
    if (declarations == nullptr) {
        return nullptr;
    }
    // A Fortran allocatable has no size of its own.
    const auto declared = declarations->between(symbol->address, address + 1);
    return !declared.empty() ? &declared.back() : nullptr;
}

TypedPlace ModuleNames::type_access(std::uint64_t offset, std::vector<TypeClue> clues) {
    for (TypeClue& clue : clues) {
        to_addresses(clue);
    }
    const auto find_global = [this](std::uint64_t address) { return global_at(address); };
    return dwarf() != nullptr ? dwarf()->type_access(offset + code_shift_, clues, find_global) : TypedPlace{};
}

bool ModuleNames::add_call(AllocationNamer& namer, std::uint64_t offset, CallClues clues) {
    const auto function = dwarf() != nullptr ? dwarf()->function_entry(offset + code_shift_) : std::nullopt;
    if (!function) {
        return namer.add_unknown(clues);
    }
    clues.for_each_clue([this](TypeClue& clue) { to_addresses(clue); });
    return namer.add({dwarf()->types(), std::bit_cast<Dwarf_Die>(*function), offset + code_shift_, frames_at(offset),
                      [this](std::uint64_t address) { return global_at(address); }},
                     clues);
}

const ExtentIndex<SourceVariable>* ModuleNames::declarations_for(const Symbol& symbol) {
    // Symbols give names and sizes. A variable's type and line are worth reading all of the
    // DWARF only if that is quick; a common block's members are worth it at any size.
    const std::uint64_t quick_to_read = is_system_library_ ? 4 * mib : 64 * mib;
    if (!declarations_ && dwarf_file_ != nullptr) {
        const bool quick = dwarf_file_->debug_info_size() <= quick_to_read;
        const bool may_be_common_block =
            symbol.name.ends_with('_') && (!symbol.name.starts_with('_') || symbol.name == "__BLNK__");
        if (quick || may_be_common_block) {
            declarations_ = dwarf()->variables(!quick);
        }
    }
    return declarations_ ? &*declarations_ : nullptr;
}

void ModuleNames::add_variable(const Symbol& symbol, std::vector<SourceVariable>& variables) {
    const auto* const declarations = declarations_for(symbol);
    const auto declared = declarations != nullptr ? declarations->between(symbol.address, symbol.address + symbol.size)
                                                  : std::span<const SourceVariable>();
    if (!declared.empty() && declared.front().in_common_block && declared.front().size > 0) {
        variables.insert(variables.end(), declared.begin(), declared.end());
        return;
    }
    SourceVariable& variable =
        variables.emplace_back(SourceVariable{symbol.address, symbol.size, demangle(symbol.name)});
    if (declared.empty() || declared.front().address != symbol.address) {
        return;
    }
    // The linker leaves the thread-local variables that it dropped at offset 0, where a live one lies.
    if (const SourceVariable& own = declared.front();
        symbol.address != thread_local_origin || own.size == symbol.size) {
        variable.file = own.file;
        variable.line = own.line;
        variable.entry = own.entry;
    }
}

std::vector<SourceVariable> ModuleNames::variables_in(std::int64_t offset, std::uint64_t size) {
    const bool is_thread_local = offset >= thread_local_origin;
    const std::uint64_t shift = is_thread_local ? 0 : code_shift_;
    std::vector<SourceVariable> variables;
    if (!is_thread_local) {
        const std::uint64_t begin = static_cast<std::uint64_t>(offset) + shift;
        for (const Symbol& symbol : symbols_.variables.between(begin, begin + size)) {
            add_variable(symbol, variables);
        }
    } else if (!std::exchange(has_given_thread_locals_, true)) {
        const ExtentIndex<Symbol> symbols = read_thread_symbols({debug_file_.get(), binary_.get()});
        for (Symbol symbol : symbols.between(0, thread_local_origin)) {
            symbol.address += thread_local_origin;
            add_variable(symbol, variables);
        }
    }
    for (SourceVariable& variable : variables) {
        variable.address -= shift;
        if (variable.entry.front() != nullptr) {
            variable.type = dwarf()->type_of(variable);
            variable.element = element_of(dwarf()->types(), std::bit_cast<Dwarf_Die>(variable.entry), true);
        }
    }
    return variables;
}

void ModuleNames::to_offsets(std::vector<Extent>& code) const {
    for (Extent& extent : code) {
        extent = {extent.begin - code_shift_, extent.end - code_shift_};
    }
}

void ModuleNames::for_each_function(const VisitFunction& visit) {
    const auto pass_on = [&](FoundFunction& function) {
        // The body of an OpenMP region is compiled apart from its function.
        function.name =
            function.name.substr(0, std::min(function.name.find("._omp_fn."), function.name.find(" [clone ")));
        to_offsets(function.code);
        visit(function);
    };
    if (dwarf() != nullptr) {
        search_functions(*dwarf(), pass_on);
    }
    for (const Symbol& symbol : symbols_.functions.between(0, UINT64_MAX)) {
        for (const std::string_view name : symbols_.function_names_at(symbol.address)) {
            FoundFunction function{
                demangle(name), is_fortran_module_symbol(name), {{symbol.address, symbol.address + symbol.size}}};
            pass_on(function);
        }
    }
}

void ModuleNames::for_each_variable(const VisitVariable& visit) {
    std::map<std::uint64_t, FoundVariable> variables;
    if (dwarf() != nullptr) {
        search_variables(*dwarf(), [&](FoundVariable& variable) { variables.try_emplace(variable.offset, variable); });
    }
    for (const Symbol& symbol : symbols_.variables.between(0, UINT64_MAX)) {
        FoundVariable& variable =
            variables.try_emplace(symbol.address, FoundVariable{.offset = symbol.address}).first->second;
        variable.name = variable.name.empty() || is_mangled(symbol.name) ? demangle(symbol.name) : variable.name;
        variable.size = variable.size != 0 ? variable.size : symbol.size;
    }
    for (auto& [address, variable] : variables) {
        variable.offset -= code_shift_;
        visit(variable);
    }
}

void ModuleNames::find_lines(const LineRange& lines, LineSearch& result, const VisitFile& other_file) {
    if (dwarf() != nullptr) {
        search_lines(*dwarf(), lines, result, other_file);
        to_offsets(result.code);
    }
}

} // namespace memsample
