#pragma once

// Ways through machine code. They are found by following its jumps from one known instruction, so they need neither the
// function's bounds nor a loop that lies in one piece.

#include "x86/function_code.hpp"
#include "x86/instruction.hpp"

#include <functional>
#include <unordered_map>

namespace memsample::x86 {

/// The instruction that starts at an offset; null if it is invalid or out of reach.
using FindInstruction = std::function<const Instruction*(std::uint64_t offset)>;

/// Instructions that can run one after another.
using CodePath = std::vector<const Instruction*>;

/// It lasts as long as the code.
FindInstruction finder_of(const FunctionCode& code);

/// A stretch of 64-bit code that may have data and other functions in it. Only what is asked for is decoded.
class CodeWindow {
public:
    /// How far a window should reach on either side of the instruction that it is for.
    static constexpr std::size_t reach = 2048;

    CodeWindow(Bytes bytes, std::uint64_t offset) : bytes_(std::move(bytes)), offset_(offset) {}

    /// It lasts as long as the window, and so do its instructions.
    FindInstruction finder();

private:
    Bytes bytes_;
    std::uint64_t offset_;
    std::unordered_map<std::uint64_t, std::optional<Instruction>> decoded_;
};

using InstructionTest = std::function<bool(const Instruction&)>;

/// From the instruction at `start` to one that is a goal, with no call before that; empty if there is no such way.
CodePath path_without_calls(const FindInstruction& find, std::uint64_t start, const InstructionTest& is_goal);

/// One round of the innermost loop around `last`, which ends with `last`; empty if there is no loop.
CodePath round_through(const FindInstruction& find, const Instruction& last);

/// The rounds that differ from `round` by going the other way at one branch.
std::vector<CodePath> other_rounds(const FindInstruction& find, const CodePath& round);

/// Whether it points rbp into the stack, as a prologue does.
bool sets_frame_pointer(const Instruction& instruction);

} // namespace memsample::x86
