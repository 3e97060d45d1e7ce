#pragma once

#include "x86/instruction.hpp"

#include <functional>
#include <memory>

namespace memsample::x86 {

class Recipe;

/// Asks what a caller put in a register for the call that is under way.
struct ArgumentQuery {
    std::uint64_t return_offset = 0;
    std::uint64_t callee = 0; ///< the offset that the call must go to
    std::uint8_t number = 0;  ///< of the register
    bool callee_wrote_elsewhere = false;
};
/// Null if it is not known.
using FindArgument = std::function<std::shared_ptr<const Recipe>(const ArgumentQuery&)>;

/// Reads up to 8 bytes of the process as they are now, which is some time after the sample.
using ReadLate = std::function<std::optional<std::uint64_t>(std::uint64_t address, std::uint16_t size)>;

/// What a sample shows of its thread.
struct Snapshot {
    const Registers& registers;
    std::uint64_t code_base = 0; ///< the run-time address of the code's offset 0
    ByteSpan stack;              ///< from the stack pointer up
    FindArgument find_argument;  ///< may be empty
};

/// How to compute a value from a snapshot. It has alternatives, since only the snapshot tells which slots were copied.
class Recipe {
public:
    using StepId = std::uint16_t;
    static constexpr StepId no_step = UINT16_MAX;

    struct Step {
        enum class Kind : std::uint8_t {
            constant,
            general_register,
            code_base,
            operation,
            either,
            memory,   ///< `number` bytes at `left`
            argument, ///< register `number` at the function's entry, when rsp was `left` and rbp was `right`
        };
        Kind kind = Kind::constant;
        Operation operation = Operation::other;
        bool is_sure = false;  ///< the memory held the value at the sample
        bool may_last = false; ///< and may do so later
        StepId left = no_step;
        StepId right = no_step;
        std::uint64_t number = 0;
    };

    /// The function, for finding its arguments.
    struct Origin {
        std::uint64_t entry = 0;
        bool wrote_elsewhere = false; ///< see SymbolicMachine
    };

    Recipe() = default;
    /// A step uses only those before it, and the last gives the value.
    Recipe(std::vector<Step> steps, Origin origin) : steps_(std::move(steps)), origin_(origin) {}

    bool empty() const { return steps_.empty(); }
    /// `read_late`, if given, is asked only for what the snapshot lacks.
    std::optional<std::uint64_t> evaluate(const Snapshot& snapshot, const ReadLate& read_late = {}) const;

private:
    class Evaluation;

    std::vector<Step> steps_;
    Origin origin_;
};

} // namespace memsample::x86
