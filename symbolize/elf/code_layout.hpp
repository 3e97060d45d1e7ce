#pragma once

#include "elf/debug_frame.hpp"
#include "elf/symbol_table.hpp"

#include <array>
#include <functional>

namespace memsample {

/// How to get from one x86-64 frame to its caller's. Registers have their DWARF numbers.
struct UnwindRule {
    static constexpr std::uint8_t frame_pointer = 6;
    static constexpr std::uint8_t stack_pointer = 7;
    static constexpr std::uint8_t return_address = 16;
    static constexpr std::uint8_t register_count = 17;
    /// As a base: the canonical frame address, which is the caller's stack pointer.
    static constexpr std::uint8_t frame_address = register_count;

    struct Place {
        enum class Kind : std::uint8_t { unchanged, undefined, value, memory };
        Kind kind = Kind::unchanged;
        std::uint8_t base = 0;
        std::int32_t offset = 0;
    };

    Place frame;
    std::array<Place, register_count> registers;
    bool is_signal_frame = false;
};

/// Where a binary's functions start and how their frames are laid out. Both come from .eh_frame, which stripping keeps.
/// Only for code that is missing there does it read the symbols and .debug_frame.
class CodeLayout {
public:
    /// Returns the binary's separate debug file, or null.
    using FindDebugFile = std::function<std::unique_ptr<ElfFile>()>;

    explicit CodeLayout(const ElfFile& elf, FindDebugFile find_debug_file = {});
    CodeLayout(const CodeLayout&) = delete;
    CodeLayout& operator=(const CodeLayout&) = delete;
    ~CodeLayout();

    /// The result is in file offsets too.
    std::optional<FunctionExtent> function_at(std::uint64_t offset);
    std::optional<UnwindRule> unwind_rule_at(std::uint64_t offset);

private:
    /// Null if there is none that could cover `address`.
    const DebugFrame* debug_frame_for(std::uint64_t address);

    const ElfFile& elf_;
    FindDebugFile find_debug_file_;
    ExtentIndex<FunctionExtent> frame_extents_;                 ///< by link-time address
    std::optional<ExtentIndex<FunctionExtent>> symbol_extents_; ///< likewise
    std::optional<Dwarf_CFI_s*> call_frames_;
    std::optional<std::unique_ptr<DebugFrame>> debug_frame_;
};

} // namespace memsample
