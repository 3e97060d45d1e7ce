#include "elf/debug_frame.hpp"

#include "elf/elf_image.hpp"
#include "elf/linked_image.hpp"

#include <elfutils/libdw.h>

#include <array>

namespace memsample {
namespace {

struct FrameEntry {
    FunctionExtent code;
    std::size_t size_field = 0; ///< its offset in the section
};

std::vector<FrameEntry> read_frame_entries(const ElfFile& elf, std::span<std::uint8_t> section) {
    std::vector<FrameEntry> entries;
    const auto* const identity = reinterpret_cast<const unsigned char*>(elf_getident(elf.handle(), nullptr));
    Elf_Data data{.d_buf = section.data(), .d_size = section.size()};
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next = 0; dwarf_next_cfi(identity, &data, false, offset, &next, &entry) == 0;
         offset = next) {
        if (!dwarf_cfi_cie_p(&entry) && entry.fde.end - entry.fde.start >= std::ptrdiff_t{sizeof(FunctionExtent)}) {
            entries.push_back({ByteReader({entry.fde.start, entry.fde.end}).read<FunctionExtent>("start and size"),
                               static_cast<std::size_t>(entry.fde.start - section.data()) + sizeof(std::uint64_t)});
        }
    }
    return entries;
}

/// Go's rules for these functions don't tell that they move to another stack, where any old word would pass for their
/// caller. With no rule, the chain goes on by frame pointers.
bool switches_go_stacks(const Symbol* function) {
    constexpr std::array names{"runtime.systemstack", "runtime.mcall",     "runtime.morestack", "runtime.asmcgocall",
                               "runtime.cgocallback", "runtime.nanotime1", "time.now"};
    const std::string_view name = function != nullptr ? function->name : "";
    return std::ranges::find(names, name.substr(0, name.rfind(".abi0"))) != names.end();
}

/// Returns the entries for live code, and empties the others. Those of dropped functions stay in the section, at or
/// near address 0, and libdw would apply them to whatever lies there.
ExtentIndex<FunctionExtent> keep_live_entries(const ElfFile& elf, std::span<std::uint8_t> section) {
    const std::vector<FrameEntry> entries = read_frame_entries(elf, section);
    const SymbolTable symbols({&elf});
    const LinkedImage image(elf, symbols);
    const bool has_dropped_code =
        std::ranges::any_of(entries, [&](const FrameEntry& entry) { return !image.is_code(entry.code.address); });
    ExtentIndex<FunctionExtent> functions;
    for (const auto& [code, size_field] : entries) {
        const bool is_live =
            image.is_code(code.address) && (!has_dropped_code || image.may_be_function(code.address, code.size));
        if (is_live && !switches_go_stacks(symbols.functions.find(code.address))) {
            functions.add(code);
        } else {
            std::ranges::fill(section.subspan(size_field, sizeof code.size), 0);
        }
    }
    functions.seal();
    return functions;
}

} // namespace

std::unique_ptr<DebugFrame> DebugFrame::read(ElfFile& elf) {
    const std::span<std::uint8_t> section = elf.debug_contents(".debug_frame");
    if (section.empty() || !elf.is_x86() || !elf.is_64_bit()) {
        return nullptr;
    }
    ExtentIndex<FunctionExtent> functions = keep_live_entries(elf, section);
    std::unique_ptr<ElfFile> image = make_elf_image({{".debug_frame", section}});
    return image ? std::make_unique<DebugFrame>(std::move(image), std::move(functions)) : nullptr;
}

DebugFrame::DebugFrame(std::unique_ptr<ElfFile> image, ExtentIndex<FunctionExtent> functions)
    : image_(std::move(image)), functions_(std::move(functions)), dwarf_(image_->begin_dwarf()) {}

DebugFrame::~DebugFrame() {
    dwarf_end(dwarf_);
}

Dwarf_CFI_s* DebugFrame::rules() const {
    return dwarf_getcfi(dwarf_);
}

} // namespace memsample
