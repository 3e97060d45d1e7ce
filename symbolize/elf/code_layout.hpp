#pragma once

#include "elf/symbol_table.hpp"

#include <array>

struct Dwarf_CFI_s;

namespace memsample {

/// File offsets.
struct FunctionExtent {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
};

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

/// Where a binary's functions start and how their frames are laid out, with no debug info needed.
class CodeLayout {
public:
    explicit CodeLayout(const ElfFile& elf);
    CodeLayout(const CodeLayout&) = delete;
    CodeLayout& operator=(const CodeLayout&) = delete;
    ~CodeLayout();

    /// From .eh_frame, which stripping keeps, or else from the symbols.
    std::optional<FunctionExtent> function_at(std::uint64_t offset);
    std::optional<UnwindRule> unwind_rule_at(std::uint64_t offset);

private:
    const ElfFile& elf_;
    ExtentIndex<FunctionExtent> frame_extents_;                 ///< by link-time address
    std::optional<ExtentIndex<FunctionExtent>> symbol_extents_; ///< likewise
    std::optional<Dwarf_CFI_s*> call_frames_;
};

} // namespace memsample
