#include "elf/code_layout.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

#include <cstdlib>
#include <map>

namespace memsample {
namespace {

/// How a CIE's entries encode their addresses. Compilers put that byte last in the augmentation data.
std::uint8_t address_encoding(const Dwarf_CIE& cie) {
    const std::string_view augmentation(cie.augmentation);
    if (cie.augmentation_data_size > 0 && (augmentation.ends_with('R') || augmentation.ends_with("RS"))) {
        return cie.augmentation_data[cie.augmentation_data_size - 1];
    }
    return DW_EH_PE_omit;
}

ExtentIndex<FunctionExtent> read_frame_extents(const ElfFile& elf) {
    ExtentIndex<FunctionExtent> extents;
    Elf_Scn* const section = elf.section(".eh_frame");
    Elf_Data* const data = section != nullptr ? elf_getdata(section, nullptr) : nullptr;
    GElf_Shdr header;
    if (data == nullptr || data->d_buf == nullptr || gelf_getshdr(section, &header) == nullptr) {
        return extents;
    }
    const auto* const identity = reinterpret_cast<const unsigned char*>(elf_getident(elf.handle(), nullptr));
    std::map<Dwarf_Off, std::uint8_t> encodings;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next = 0; dwarf_next_cfi(identity, data, true, offset, &next, &entry) == 0;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            encodings[offset] = address_encoding(entry.cie);
            continue;
        }
        const std::uint8_t encoding = encodings[entry.fde.CIE_pointer];
        const bool relative = encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
        if ((relative || encoding == DW_EH_PE_udata4) && entry.fde.end - entry.fde.start >= 8) {
            ByteReader fields({entry.fde.start, entry.fde.end});
            const auto field_address =
                header.sh_addr +
                static_cast<std::uint64_t>(entry.fde.start - static_cast<const std::uint8_t*>(data->d_buf));
            const std::uint64_t start =
                relative ? field_address + static_cast<std::uint64_t>(fields.read<std::int32_t>("start"))
                         : fields.u32("start");
            extents.add({start, fields.u32("length")});
        }
    }
    extents.seal();
    return extents;
}

/// The file is opened once more, so that its symbols and their names don't stay in memory.
ExtentIndex<FunctionExtent> read_symbol_extents(const ElfFile& elf) {
    const std::unique_ptr<ElfFile> again = ElfFile::open(elf.file());
    const SymbolTable symbols({again.get()});
    ExtentIndex<FunctionExtent> extents;
    for (const Symbol& function : symbols.functions.between(0, UINT64_MAX)) {
        extents.add({function.address, function.size});
    }
    return extents;
}

/// Understands a base with an offset, read from memory or not: all that compilers and libc use outside the PLT.
UnwindRule::Place to_place(std::span<const Dwarf_Op> operations, bool is_location) {
    using Kind = UnwindRule::Place::Kind;
    UnwindRule::Place place{is_location ? Kind::memory : Kind::value};
    for (const Dwarf_Op& operation : operations) {
        const bool is_last = &operation == &operations.back();
        if (operation.atom == DW_OP_call_frame_cfa) {
            place.base = UnwindRule::frame_address;
        } else if (operation.atom == DW_OP_plus_uconst) {
            place.offset = static_cast<std::int32_t>(operation.number);
        } else if (operation.atom >= DW_OP_breg0 && operation.atom < DW_OP_breg0 + UnwindRule::register_count) {
            place = {place.kind, static_cast<std::uint8_t>(operation.atom - DW_OP_breg0),
                     static_cast<std::int32_t>(operation.number)};
        } else if ((operation.atom == DW_OP_bregx || operation.atom == DW_OP_regx) &&
                   operation.number < UnwindRule::register_count) {
            place = {operation.atom == DW_OP_regx ? Kind::value : place.kind,
                     static_cast<std::uint8_t>(operation.number),
                     static_cast<std::int32_t>(operation.atom == DW_OP_regx ? 0 : operation.number2)};
        } else if (is_last && operation.atom == (is_location ? DW_OP_stack_value : DW_OP_deref)) {
            place.kind = is_location ? Kind::value : Kind::memory;
        } else {
            return {Kind::undefined};
        }
    }
    return place;
}

/// `table` may be null.
std::optional<UnwindRule> rule_in(Dwarf_CFI* table, std::uint64_t address) {
    using Kind = UnwindRule::Place::Kind;
    Dwarf_Frame* frame = nullptr;
    if (dwarf_cfi_addrframe(table, address, &frame) != 0) {
        return std::nullopt;
    }
    const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owner(frame, std::free);
    UnwindRule rule;
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    if (dwarf_frame_cfa(frame, &operations, &count) != 0 || count == 0) {
        return std::nullopt;
    }
    dwarf_frame_info(frame, nullptr, nullptr, &rule.is_signal_frame);
    rule.frame = to_place({operations, count}, false);
    if (rule.frame.kind == Kind::undefined) {
        // A PLT stub, which has pushed nothing on its usual path.
        rule.frame = {Kind::value, UnwindRule::stack_pointer, sizeof(std::uint64_t)};
    }
    for (int number = 0; number < UnwindRule::register_count; ++number) {
        std::array<Dwarf_Op, 3> storage{};
        UnwindRule::Place& place = rule.registers.at(static_cast<std::size_t>(number));
        if (dwarf_frame_register(frame, number, storage.data(), &operations, &count) == 0 && count > 0) {
            place = to_place({operations, count}, true);
        } else if (number == UnwindRule::return_address) {
            place.kind = Kind::undefined;
        }
    }
    return rule;
}

/// The linker's own stubs have no debug info, so they are no reason to look for it.
bool is_in_linker_stubs(const ElfFile& elf, std::uint64_t address) {
    return std::ranges::any_of(std::array{".plt", ".plt.got", ".plt.sec", ".init", ".fini"}, [&](const char* name) {
        GElf_Shdr header;
        return gelf_getshdr(elf.section(name), &header) != nullptr && address - header.sh_addr < header.sh_size;
    });
}

} // namespace

CodeLayout::CodeLayout(const ElfFile& elf, FindDebugFile find_debug_file)
    : elf_(elf), find_debug_file_(std::move(find_debug_file)), frame_extents_(read_frame_extents(elf)) {}

CodeLayout::~CodeLayout() {
    dwarf_cfi_end(call_frames_.value_or(nullptr));
}

const DebugFrame* CodeLayout::debug_frame_for(std::uint64_t address) {
    if (debug_frame_) {
        return debug_frame_->get();
    }
    if (is_in_linker_stubs(elf_, address)) {
        return nullptr;
    }
    // The file is opened once more, so that the section doesn't stay in memory twice.
    std::unique_ptr<ElfFile> file = ElfFile::open(elf_.file());
    debug_frame_ = file ? DebugFrame::read(*file) : nullptr;
    if (!*debug_frame_ && elf_.debug_info_size() == 0 && find_debug_file_ && (file = find_debug_file_())) {
        debug_frame_ = DebugFrame::read(*file);
    }
    return debug_frame_->get();
}

std::optional<FunctionExtent> CodeLayout::function_at(std::uint64_t offset) {
    const auto address = elf_.code_address(offset);
    if (!address) {
        return std::nullopt;
    }
    const FunctionExtent* extent = frame_extents_.find(*address);
    if (extent == nullptr) {
        if (!symbol_extents_) {
            symbol_extents_ = read_symbol_extents(elf_);
        }
        extent = symbol_extents_->find(*address);
    }
    if (const DebugFrame* const frames = extent == nullptr ? debug_frame_for(*address) : nullptr) {
        extent = frames->functions().find(*address);
    }
    if (extent == nullptr) {
        return std::nullopt;
    }
    return FunctionExtent{offset - (*address - extent->address), extent->size};
}

std::optional<UnwindRule> CodeLayout::unwind_rule_at(std::uint64_t offset) {
    const auto address = elf_.code_address(offset);
    if (!address || !elf_.is_x86() || !elf_.is_64_bit()) {
        return std::nullopt;
    }
    if (!call_frames_) {
        call_frames_ = dwarf_getcfi_elf(elf_.handle());
    }
    if (auto rule = rule_in(*call_frames_, *address)) {
        return rule;
    }
    const DebugFrame* const frames = debug_frame_for(*address);
    return frames != nullptr && frames->functions().find(*address) != nullptr ? rule_in(frames->rules(), *address)
                                                                              : std::nullopt;
}

} // namespace memsample
