#include "names/unit_code.hpp"

#include "names/demangle.hpp"
#include "names/rust_demangle.hpp"

namespace memsample {
namespace {

/// Folding can give thousands of names to one address. Only so many claims to it are compared.
constexpr std::size_t most_rivals = 256;

} // namespace

bool is_symbol_of(Dwarf_Die& die, std::string_view symbol) {
    for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
        if (const std::string_view linkage = text_attribute(die, attribute); !linkage.empty()) {
            return without_copy_suffix(symbol) == without_copy_suffix(linkage);
        }
    }
    const std::string_view name = text_attribute(die, DW_AT_name);
    if (name.empty()) {
        return false;
    }
    if (symbol.starts_with("_Z") || is_rust_v0_symbol(symbol)) {
        // GCC gives no linkage name to what is local to its file. In a symbol, a name follows its length, unless it
        // is a destructor's or an operator's.
        const std::string_view identifier = name.substr(0, name.find('<'));
        if (name.starts_with('~') || name.starts_with("operator")) {
            return demangle(symbol).find(identifier) != std::string::npos;
        }
        return symbol.find(std::to_string(identifier.size()).append(identifier)) != std::string_view::npos;
    }
    // Fortran puts a module's name in front of its members, and an underscore after other procedures.
    const std::string_view plain = without_copy_suffix(symbol);
    return plain == name || (is_mangled(plain) && plain.ends_with(name)) || plain == std::string(name) + '_';
}

std::vector<LineSequence> line_sequences_of(Dwarf_Die& unit, ByteSpan line_section) {
    Dwarf_Attribute attribute;
    Dwarf_Word offset = 0;
    if (dwarf_formudata(dwarf_attr(&unit, DW_AT_stmt_list, &attribute), &offset) != 0 ||
        offset >= line_section.size()) {
        return {};
    }
    return read_line_sequences(line_section.subspan(offset));
}

UnitCode::UnitCode(const DwarfUnit& unit, ByteSpan line_section, const LinkedImage& image)
    : skeleton_(unit.skeleton), image_(image) {
    add_sequences(line_section);
    Dwarf_Die entries = unit.entries;
    for_each_descendant(entries, [&](Dwarf_Die& die, Dwarf_Die&) {
        if (dwarf_tag(&die) != DW_TAG_subprogram) {
            return;
        }
        for_each_range(die, [&](std::uint64_t start, std::uint64_t end) {
            if (is_live_function(start, end - start)) {
                functions_.add({start, end - start, die});
            }
        });
    });
    functions_.seal();
}

void UnitCode::add_sequences(ByteSpan line_section) {
    for (LineSequence& sequence : line_sequences_of(skeleton_, line_section)) {
        const std::uint64_t end = sequence.address + sequence.size;
        if (!image_.is_code(sequence.address) ||
            (image_.splits_function(sequence.address) && image_.splits_function(end))) {
            dropped_end_ = std::max(dropped_end_, end);
        } else {
            sequences_.add(std::move(sequence));
        }
    }
    sequences_.seal();
}

bool UnitCode::is_live_function(std::uint64_t start, std::uint64_t size) const {
    if (!image_.is_code(start)) {
        return false;
    }
    return start >= dropped_end_ || (image_.may_be_function(start, size) && !sequences_.covering(start).empty());
}

std::string UnitCode::path_of(std::uint32_t file) {
    Dwarf_Files* files = nullptr;
    return dwarf_getsrcfiles(&skeleton_, &files, nullptr) == 0
               ? full_path(dwarf_filesrc(files, file, nullptr, nullptr), skeleton_)
               : "";
}

/// Of folded functions' sequences, a function's own is the one that opens closest after its declaration.
const LineSequence* UnitCode::sequence_of(const DieExtent& function, std::uint64_t address) {
    std::vector<const LineSequence*> rivals = sequences_.covering(address);
    if (rivals.size() <= 1) {
        return rivals.empty() ? nullptr : rivals.front();
    }
    rivals.resize(std::min(rivals.size(), most_rivals));
    Dwarf_Die die = function.die;
    const std::string file = file_attribute(die, DW_AT_decl_file);
    const std::uint32_t line = number_attribute(die, DW_AT_decl_line);
    if (line == 0) {
        // Linkers keep the first of the twins.
        return rivals.front();
    }
    return std::ranges::min(rivals, {}, [&](const LineSequence* sequence) {
        const auto opening = std::ranges::lower_bound(sequence->rows, function.address, {}, &LineRow::address);
        const LineRow& row = opening != sequence->rows.end() ? *opening : sequence->rows.back();
        // A line before the declaration wraps round to a great distance.
        return std::pair(path_of(row.file) != file, row.line - line);
    });
}

/// Null unless the row surely belongs to the symbol there.
const LineRow* UnitCode::row_without_function(std::uint64_t address, std::size_t symbol_count) {
    const std::vector<const LineSequence*> rivals = sequences_.covering(address);
    // Assembly has many aliases, and no compiler to make twins.
    if (rivals.size() != 1 || (symbol_count > 1 && dwarf_srclang(&skeleton_) != DW_LANG_Mips_Assembler)) {
        return nullptr;
    }
    // The last row of one function runs on over a next one that has no debug info.
    const LineRow& row = rivals.front()->row_at(address);
    const Symbol* const symbol = image_.symbols().functions.find(address);
    return symbol == nullptr || row.address >= symbol->address ? &row : nullptr;
}

std::optional<UnitCode::Match> UnitCode::find(std::uint64_t address) {
    const std::vector<std::string_view> symbols = image_.symbols().function_names_at(address);
    std::vector<const DieExtent*> rivals = functions_.covering(address);
    rivals.resize(std::min(rivals.size(), most_rivals));
    Match match{.symbol = symbols.size() == 1 || (rivals.empty() && !symbols.empty()) ? symbols.front() : ""};
    const DieExtent* function = rivals.empty() ? nullptr : rivals.front();
    for (const DieExtent* rival : rivals) {
        Dwarf_Die die = rival->die;
        const auto own = std::ranges::find_if(symbols, [&](std::string_view name) { return is_symbol_of(die, name); });
        if (own != symbols.end()) {
            function = rival;
            match = {.symbol = *own, .is_confirmed = true};
            break;
        }
    }
    const LineRow* row = nullptr;
    if (function == nullptr) {
        row = row_without_function(address, symbols.size());
    } else if (const LineSequence* const sequence = sequence_of(*function, address)) {
        row = &sequence->row_at(address);
    }
    if (function != nullptr) {
        match.function = function->die;
    }
    if (row != nullptr) {
        match.file = path_of(row->file);
        match.line = row->line;
    }
    return function != nullptr || row != nullptr ? std::optional(std::move(match)) : std::nullopt;
}

} // namespace memsample
