#pragma once

// One instruction, as far as moving it and recording its accesses needs.

#include "protocol/recipe.hpp"

#include <array>
#include <span>

namespace memsample::agent {

/// As instructions encode them.
enum Register : std::uint8_t { rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, no_register = 16 };

constexpr std::uint16_t bit_of(std::uint8_t number) {
    return static_cast<std::uint16_t>(1U << number);
}

/// Single steps and alignment checks, under which translated code can't run.
inline constexpr std::uint32_t trapping_flags = 1U << 8 | 1U << 18;

enum class Flow : std::uint8_t {
    next,
    trap, ///< runs as it is, but what follows may be data
    flags_pop,
    branch,
    counted_branch, ///< loop and jrcxz, which have no long form
    jump,
    call,
    indirect_jump,
    indirect_call,
    function_return,
    system_call,
    untranslatable,
};

struct Place {
    Register base = no_register;
    Register index = no_register;
    std::uint8_t scale = 1;
    bool in_thread_storage = false;
    bool wraps_at_32_bits = false;
    std::uint64_t displacement = 0; ///< the whole address, if it was relative to rip
};

struct Access {
    Place place;
    Shape shape = Shape::plain;
    bool is_store = false;
    std::uint16_t size = 0;
    std::uint8_t lanes = 0;
    std::uint8_t index_bytes = 0;
    std::uint8_t index_vector = 0;
    std::uint8_t mask = 0; ///< a vector or a mask register
    bool mask_is_vector = false;
};

/// `destination` becomes `source` plus `offset`.
struct KnownChange {
    Register destination = no_register;
    Register source = no_register;
    std::uint64_t offset = 0;
};

struct Step {
    std::uint64_t pc = 0;
    const std::uint8_t* bytes = nullptr;
    std::uint8_t length = 0;
    Flow flow = Flow::untranslatable;
    std::uint8_t condition = 0;
    std::uint64_t target = 0;
    Register target_register = no_register; ///< of an indirect branch; else it reads its first access
    bool is_followed = false;               ///< a direct jump or call, at whose target its block goes on
    std::uint16_t popped_bytes = 0;         ///< by a return, beside its address

    std::uint16_t uses = 0; ///< the general registers that it reads or writes
    std::uint16_t writes = 0;
    KnownChange change;
    bool reads_flags = false;
    bool replaces_flags = false; ///< all six status flags

    std::uint8_t modrm_at = 0;    ///< 0 unless an operand is relative to rip
    bool is_address_load = false; ///< a 64-bit lea
    std::uint64_t constant = 0;   ///< the rip-relative address, or an immediate that may be an address

    std::array<Access, 2> accesses; ///< loads first
    std::uint8_t access_count = 0;

    std::uint64_t end() const { return pc + length; }
    /// Where its block goes on.
    std::uint64_t next_pc() const { return is_followed ? target : end(); }
};

/// Describes the instruction at the start of `bytes`, which must outlive the result. Uses vector registers.
Step decode_step(std::span<const std::uint8_t> bytes, std::uint64_t pc);
/// False if the program brought another version of the decoder, which has displaced the agent's.
bool decoder_is_usable();

} // namespace memsample::agent
