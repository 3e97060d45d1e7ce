#pragma once

#include "model/records.hpp"
#include "x86/registers.hpp"

namespace memsample::x86 {

enum class Flow : std::uint8_t {
    next,
    branch, ///< conditional
    jump,
    call, ///< or a system call: something else runs before the next instruction
    stop, ///< a return, an indirect jump or a trap
};

/// The operations whose results can be recomputed. All others are `other`.
enum class Operation : std::uint8_t {
    other,
    move, ///< with zero extension
    sign_extend,
    load_address,
    add,
    subtract,
    multiply,
    bit_and,
    bit_or,
    bit_xor,
    shift_left,
    shift_right,
    shift_right_signed,
    push,
    pop,
    leave,
    near_return, ///< that leaves its arguments on the stack
    compare,
    repeat_string,
    padding,
};

struct MemoryOperand {
    std::uint8_t base = no_register;
    std::uint8_t index = no_register;
    std::uint8_t scale = 1;
    bool ip_relative = false;  ///< the displacement then counts from offset 0 of the code
    bool vector_index = false; ///< a gather or scatter
    bool segment_relative = false;
    bool wraps_at_32_bits = false;
    std::int64_t displacement = 0;

    RegisterSet registers() const { return set_of(base) | set_of(index); }
    bool operator==(const MemoryOperand&) const = default;
};

struct Operand {
    enum class Kind : std::uint8_t { other, general_register, constant, memory };
    Kind kind = Kind::other;
    std::uint8_t number = no_register;
    std::uint16_t bits = 0;
    std::int64_t value = 0;
};

inline constexpr std::uint8_t no_condition = 0xff;

/// What the time of an instruction depends on, when L1 has its data.
struct Timing {
    std::uint32_t vectors_read = 0; ///< a bit for each register
    std::uint8_t latency = 1;       ///< in cycles, without that of a load
    std::uint8_t busy = 0;          ///< the cycles for which it holds a unit that can't overlap its work
    bool clears : 1 = false;        ///< Its result is 0, whatever it reads.
    bool tests_flags : 1 = false;
    bool sets_flags : 1 = false;
    bool pauses : 1 = false;
    bool prefetches : 1 = false;
    bool exchanges : 1 = false; ///< a register with memory
};

/// As much of an instruction as finding addresses and the pace of loops needs.
struct Instruction {
    std::uint64_t offset = 0;
    std::uint64_t target = 0; ///< of a branch or a jump
    std::uint8_t length = 0;
    Flow flow = Flow::next;
    std::uint8_t condition = no_condition; ///< a branch's, in x86's encoding
    Operation operation = Operation::other;
    RegisterSet reads = 0;
    RegisterSet writes = 0;
    Operand destination;
    Operand left; ///< the destination again, in two-operand forms
    Operand right;
    MemoryOperand memory;                    ///< of an access, or of load_address
    AccessKind access = AccessKind::unknown; ///< unknown: it touches no memory
    std::uint16_t access_size = 0;
    bool copies_string = false; ///< it reads at rsi, and writes at rdi
    std::uint8_t vector_written = no_register;
    std::uint8_t vector_moved = no_register; ///< that a movd or movq fills from a general register, or copies to one

    Timing timing;

    std::uint64_t end() const { return offset + length; }
};

/// The instruction at the start of `bytes`, which lies at `offset`; none if it is invalid.
std::optional<Instruction> decode(ByteSpan bytes, std::uint64_t offset, bool is_64_bit);

/// Whether a branch with this condition is taken under these flags.
bool condition_holds(std::uint8_t condition, std::uint64_t flags);

} // namespace memsample::x86
