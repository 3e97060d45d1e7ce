#pragma once

#include "x86/instruction.hpp"

#include <functional>
#include <map>

namespace memsample::x86 {

struct PaperValue {
    std::optional<std::uint64_t> number;
    unsigned depth = 0; ///< the longest chain of loads that it came through, each giving the next one its address
};

using PaperRegisters = std::array<std::uint64_t, register_count>;

/// Runs instructions "on paper": it follows the general registers, and what is stored at known addresses.
class PaperMachine {
public:
    /// What an instruction finds at an address that the machine has not stored to.
    using Memory = std::function<std::optional<std::uint64_t>(const Instruction&, std::uint64_t address)>;

    /// Where it doesn't compute a result, it makes one up from the operands and `seed`.
    PaperMachine(const PaperRegisters& values, Memory memory, std::uint64_t seed);

    PaperValue value_in(std::uint8_t number) const { return registers_.at(number); }
    PaperValue address_of(const MemoryOperand& memory) const;
    /// The greatest among all that the instruction reads.
    unsigned input_depth(const Instruction& instruction) const;
    /// For a comparison, a sum or a difference: the number whose sign, or whose being 0, its flags then tell.
    std::optional<std::int64_t> gap_at(const Instruction& instruction) const;
    void run(const Instruction& instruction);

private:
    PaperValue load(const Instruction& instruction) const;
    PaperValue value_of(const Instruction& instruction, const Operand& operand) const;
    PaperValue result_of(const Instruction& instruction) const;

    std::array<PaperValue, register_count> registers_;
    /// The JVM parks general registers in vector ones. One that is not listed still has what it had at the start.
    std::map<std::uint8_t, PaperValue> vectors_;
    std::map<std::uint64_t, PaperValue> stored_;
    Memory memory_;
    std::uint64_t seed_;
};

} // namespace memsample::x86
