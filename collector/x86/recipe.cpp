#include "x86/recipe.hpp"

#include "x86/value_graph.hpp"

#include <cstring>

namespace memsample::x86 {

/// Works out a recipe in one frame: that of the sample, or of one of its callers.
class Recipe::Evaluation {
public:
    using Number = std::optional<std::uint64_t>;

    struct Frame {
        std::size_t depth = 0;
        Number stack_pointer;
        Number frame_pointer;
    };

    Evaluation(const Recipe& recipe, const Snapshot& snapshot, const ReadLate& read_late, const Frame& frame)
        : recipe_(recipe), snapshot_(snapshot), read_late_(read_late), frame_(frame), results_(recipe.steps_.size()) {}

    Number result(bool may_read_late) {
        return results_.empty() ? Number() : value(static_cast<StepId>(results_.size() - 1), may_read_late);
    }

private:
    struct Result {
        Number number;
        bool tried_snapshot = false;
        bool tried_late = false;
    };

    Number value(StepId id, bool may_read_late) {
        if (id == no_step) {
            return std::nullopt;
        }
        Result& result = results_[id];
        if (!std::exchange(result.tried_snapshot, true)) {
            result.number = compute(recipe_.steps_[id], false);
        }
        if (!result.number && may_read_late && !std::exchange(result.tried_late, true)) {
            result.number = compute(recipe_.steps_[id], true);
        }
        return may_read_late || !result.tried_late ? result.number : std::nullopt;
    }

    Number compute(const Step& step, bool may_read_late) {
        switch (step.kind) {
        case Step::Kind::constant:
            return step.number;
        case Step::Kind::general_register:
            return register_value(step.number);
        case Step::Kind::code_base:
            return snapshot_.code_base;
        case Step::Kind::operation: {
            const Number left = value(step.left, may_read_late);
            const Number right = left ? value(step.right, may_read_late) : std::nullopt;
            return right ? Number(calculate(step.operation, *left, *right)) : std::nullopt;
        }
        case Step::Kind::either: {
            const Number first = value(step.left, may_read_late);
            return first ? first : value(step.right, may_read_late);
        }
        case Step::Kind::memory:
            return read(step, may_read_late);
        default:
            return argument(step, may_read_late);
        }
    }

    Number register_value(std::uint64_t number) const {
        if (frame_.depth == 0) {
            return snapshot_.registers.values.at(number);
        }
        if (number == rsp || number == rbp) {
            return number == rsp ? frame_.stack_pointer : frame_.frame_pointer;
        }
        return std::nullopt;
    }

    Number from_stack(std::uint64_t address, std::uint64_t size) const {
        const std::uint64_t offset = address - snapshot_.registers.values[rsp];
        if (offset > snapshot_.stack.size() || snapshot_.stack.size() - offset < size) {
            return std::nullopt;
        }
        std::uint64_t number = 0;
        std::memcpy(&number, snapshot_.stack.data() + offset, size);
        return number;
    }

    Number read(const Step& step, bool may_read_late) {
        const Number address = value(step.left, may_read_late);
        if (!address) {
            return std::nullopt;
        }
        if (const Number copied = step.is_sure ? from_stack(*address, step.number) : std::nullopt) {
            return copied;
        }
        return may_read_late && step.may_last ? read_late_(*address, static_cast<std::uint16_t>(step.number))
                                              : std::nullopt;
    }

    /// A leaf function's slots lie below the stack pointer, and are not copied. Its caller's are.
    Number argument(const Step& step, bool may_read_late) {
        constexpr std::size_t most_callers = 3;
        constexpr std::uint64_t return_address_bytes = 8;
        const Number entry_stack = value(step.left, false);
        const Number return_address = entry_stack ? from_stack(*entry_stack, return_address_bytes) : std::nullopt;
        if (!return_address || !snapshot_.find_argument || frame_.depth == most_callers) {
            return std::nullopt;
        }
        const std::shared_ptr<const Recipe> of_caller =
            snapshot_.find_argument({*return_address - snapshot_.code_base, recipe_.origin_.entry,
                                     static_cast<std::uint8_t>(step.number), recipe_.origin_.wrote_elsewhere});
        if (!of_caller) {
            return std::nullopt;
        }
        const Frame caller{frame_.depth + 1, *entry_stack + return_address_bytes, value(step.right, false)};
        return Evaluation(*of_caller, snapshot_, read_late_, caller).result(may_read_late);
    }

    const Recipe& recipe_;
    const Snapshot& snapshot_;
    const ReadLate& read_late_;
    Frame frame_;
    std::vector<Result> results_;
};

std::optional<std::uint64_t> Recipe::evaluate(const Snapshot& snapshot, const ReadLate& read_late) const {
    return Evaluation(*this, snapshot, read_late, {}).result(static_cast<bool>(read_late));
}

} // namespace memsample::x86
