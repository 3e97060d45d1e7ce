#pragma once

#include "x86/instruction.hpp"

namespace memsample::x86 {

/// How to compute an address that an instruction used, from the registers as it left them.
class AddressRecipe {
public:
    enum class Yields : std::uint8_t {
        nothing,
        address,
        anchor, ///< the index is gone: only a place in the same array
    };

    AddressRecipe() = default;
    /// For the access of the last instruction in `path`, all of which are known to have just run, in
    /// order. Where it overwrote a register, the value is rebuilt from what made it or was made from it.
    static AddressRecipe after(std::span<const Instruction> path);
    /// The operand's address with the registers as they are.
    static AddressRecipe of_operand(const MemoryOperand& memory);

    Yields yields() const { return yields_; }
    /// `code_base` is the run-time address of the code's offset 0.
    std::uint64_t evaluate(const Registers& registers, std::uint64_t code_base) const;

    /// One step of a stack machine.
    struct Step {
        enum class Kind : std::uint8_t { constant, general_register, code_base, operation };
        Kind kind = Kind::constant;
        Operation operation = Operation::other;
        std::uint64_t value = 0;
    };

private:
    AddressRecipe(Yields yields, std::vector<Step> steps) : yields_(yields), steps_(std::move(steps)) {}

    Yields yields_ = Yields::nothing;
    std::vector<Step> steps_;
};

} // namespace memsample::x86
