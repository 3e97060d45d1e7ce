#pragma once

#include "x86/instruction.hpp"

#include <vector>

namespace memsample::x86 {

/// A function's instructions, and the direct jumps between them.
class FunctionCode {
public:
    /// Decodes from the start of `bytes`, which lies at `offset`, up to the first invalid instruction.
    FunctionCode(ByteSpan bytes, std::uint64_t offset, bool is_64_bit);

    /// For code whose function is not known: decodes from a place in `bytes` from which most
    /// starting points agree on the instructions that lead up to `ip`.
    static FunctionCode around(ByteSpan bytes, std::uint64_t offset, std::uint64_t ip, bool is_64_bit);

    std::span<const Instruction> instructions() const { return instructions_; }
    std::optional<std::size_t> index_at(std::uint64_t offset) const;

    /// For a call of a function that never returns. It is a trap from then on.
    void stop_at(std::size_t call);
    void redirect(std::size_t call, std::uint64_t target) { instructions_.at(call).target = target; }

    /// The jumps and branches that lead to an instruction.
    std::vector<std::size_t> jumps_to(std::size_t index) const;
    /// Whether control can pass into an instruction from the one before it, with nothing between.
    bool is_fallen_into(std::size_t index) const;
    /// The instructions that must have run, in order, for `index` to have run; it is the last.
    std::span<const Instruction> path_to(std::size_t index) const;
    /// From the head to the backward jump of the smallest loop around an instruction; empty if there is none.
    std::span<const Instruction> loop_around(std::size_t index) const;

private:
    struct Jump {
        std::uint64_t target;
        std::size_t index;
    };

    bool is_jumped_to(std::uint64_t offset) const;

    std::vector<Instruction> instructions_;
    std::vector<Jump> jumps_; ///< by target
};

} // namespace memsample::x86
