#include "convert/frame_from_code.hpp"

namespace memsample {
namespace {

/// Follows rsp and rbp, in terms of their values at the interrupt.
class StackFollower {
public:
    using Place = UnwindRule::Place;

    /// False if it loses track.
    bool run(const x86::Instruction& instruction) {
        const bool writes_stack = (instruction.writes & x86::set_of(x86::rsp)) != 0;
        const bool writes_frame = (instruction.writes & x86::set_of(x86::rbp)) != 0;
        const bool is_leave =
            writes_stack && writes_frame && instruction.operation != x86::Operation::pop && instruction.length == 1;
        if (is_leave) {
            stack_ = value_of(x86::rbp, 0);
        }
        if (is_leave || instruction.operation == x86::Operation::pop) {
            frame_ = writes_frame ? word_at(stack_) : frame_;
            stack_ = value_of(x86::rsp, word_bytes);
        } else if (writes_stack) {
            stack_ = result_of(instruction);
        } else if (writes_frame) {
            frame_ = result_of(instruction);
        }
        return stack_.kind == Place::Kind::value;
    }

    /// `last` is a return, or points rbp at the saved rbp, which lies just below the return address.
    std::optional<UnwindRule> rule_at(const x86::Instruction& last) const {
        const bool returns = last.flow == x86::Flow::stop;
        const Place top = returns ? stack_ : result_of(last);
        UnwindRule rule{.frame = {top.kind, top.base, top.offset + (returns ? word_bytes : 2 * word_bytes)}};
        rule.registers[UnwindRule::return_address] = {Place::Kind::memory, UnwindRule::frame_address, -word_bytes};
        // A slot below the stack pointer is one that rbp is yet to be pushed to.
        const bool is_saved_later = frame_.base == UnwindRule::stack_pointer && frame_.offset < 0;
        rule.registers[UnwindRule::frame_pointer] = is_saved_later ? Place{} : frame_;
        return top.kind == Place::Kind::value ? std::optional(rule) : std::nullopt;
    }

private:
    static constexpr std::int32_t word_bytes = 8;
    static constexpr Place lost{Place::Kind::undefined};

    Place value_of(std::uint8_t number, std::int64_t offset) const {
        constexpr std::int64_t largest_frame = 1 << 24;
        if (number != x86::rsp && number != x86::rbp) {
            return lost;
        }
        const Place& held = number == x86::rsp ? stack_ : frame_;
        offset += held.offset;
        return held.kind == Place::Kind::value && std::abs(offset) < largest_frame
                   ? Place{held.kind, held.base, static_cast<std::int32_t>(offset)}
                   : lost;
    }

    static Place word_at(const Place& address) {
        return address.kind == Place::Kind::value ? Place{Place::Kind::memory, address.base, address.offset} : lost;
    }

    Place result_of(const x86::Instruction& instruction) const {
        const x86::MemoryOperand& memory = instruction.memory;
        const Place address = memory.index == x86::no_register ? value_of(memory.base, memory.displacement) : lost;
        const x86::Operand& right = instruction.right;
        const bool is_by_constant = right.kind == x86::Operand::Kind::constant;
        switch (instruction.operation) {
        case x86::Operation::push:
            return value_of(x86::rsp, -word_bytes);
        case x86::Operation::add:
            return is_by_constant ? value_of(instruction.left.number, right.value) : lost;
        case x86::Operation::subtract:
            return is_by_constant ? value_of(instruction.left.number, -right.value) : lost;
        case x86::Operation::load_address:
            return address;
        case x86::Operation::move:
            return right.kind == x86::Operand::Kind::memory ? word_at(address) : value_of(right.number, 0);
        default:
            return lost;
        }
    }

    Place stack_{Place::Kind::value, UnwindRule::stack_pointer};
    Place frame_{Place::Kind::value, UnwindRule::frame_pointer};
};

bool is_return(const x86::Instruction& instruction) {
    return instruction.flow == x86::Flow::stop && instruction.access == AccessKind::load &&
           (instruction.writes & x86::set_of(x86::rsp)) != 0;
}

} // namespace

std::optional<UnwindRule> unwind_rule_from_code(const x86::FindInstruction& find, std::uint64_t offset) {
    const x86::CodePath path = x86::path_without_calls(find, offset, [](const x86::Instruction& instruction) {
        return is_return(instruction) || x86::sets_frame_pointer(instruction);
    });
    if (path.empty()) {
        return std::nullopt;
    }
    StackFollower follower;
    for (const x86::Instruction* const instruction : std::span(path).first(path.size() - 1)) {
        if (!follower.run(*instruction)) {
            return std::nullopt;
        }
    }
    return follower.rule_at(*path.back());
}

} // namespace memsample
