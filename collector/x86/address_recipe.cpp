#include "x86/address_recipe.hpp"

#include <algorithm>

namespace memsample::x86 {
namespace {

using Step = AddressRecipe::Step;
using Steps = std::vector<Step>;
using ValueId = std::size_t;

constexpr std::size_t max_steps = 128;

std::uint64_t apply(Operation operation, std::uint64_t left, std::uint64_t right) {
    switch (operation) {
    case Operation::add:
        return left + right;
    case Operation::subtract:
        return left - right;
    case Operation::multiply:
        return left * right;
    case Operation::bit_and:
        return left & right;
    case Operation::bit_or:
        return left | right;
    case Operation::bit_xor:
        return left ^ right;
    case Operation::shift_left:
        return left << right % 64;
    case Operation::shift_right:
        return left >> right % 64;
    default:
        return static_cast<std::uint64_t>(static_cast<std::int64_t>(left) >> right % 64);
    }
}

Steps joined(Steps left, const Steps& right, Operation operation) {
    left.insert(left.end(), right.begin(), right.end());
    left.push_back({Step::Kind::operation, operation});
    return left;
}

/// Runs straight-line code on symbols, to learn how the registers' values relate to each other.
class ValueGraph {
public:
    ValueGraph() {
        for (ValueId& held : registers_) {
            held = opaque();
        }
    }

    ValueId address_of(const MemoryOperand& memory) {
        ValueId address = constant(static_cast<std::uint64_t>(memory.displacement));
        if (memory.ip_relative || memory.base != no_register) {
            const ValueId base =
                memory.ip_relative ? add({.step = Step{Step::Kind::code_base}}) : registers_.at(memory.base);
            address = combine(Operation::add, base, address);
        }
        if (memory.vector_index || memory.index != no_register) {
            const ValueId index = memory.vector_index ? opaque(true) : registers_.at(memory.index);
            address = combine(Operation::add, address,
                              memory.scale > 1 ? combine(Operation::multiply, index, constant(memory.scale)) : index);
        }
        return address;
    }

    void run(const Instruction& instruction) {
        const std::optional<ValueId> result = result_of(instruction);
        const ValueId stack = registers_[rsp];
        for (std::uint8_t number = 0; number < register_count; ++number) {
            if ((instruction.writes & set_of(number)) != 0) {
                registers_.at(number) = opaque();
            }
        }
        const Operand& operand = instruction.destination;
        if (result) {
            registers_.at(operand.number) = *result;
        } else if (operand.kind == Operand::Kind::general_register && operand.number != rsp && operand.bits >= 32 &&
                   (instruction.operation == Operation::push || instruction.operation == Operation::pop)) {
            registers_[rsp] = combine(instruction.operation == Operation::pop ? Operation::add : Operation::subtract,
                                      stack, constant(operand.bits / 8));
        }
    }

    /// Steps that compute the value from the registers as they are now; none if it can't be had.
    /// With `low_half`, only its low 32 bits need be right.
    std::optional<Steps> recipe_for(ValueId id, bool low_half = false) const {
        if (auto steps = directly(id)) {
            return steps;
        }
        const Value& value = values_[id];
        const std::uint64_t operand = constant_in(value.right).value_or(UINT64_MAX);
        const bool drops_high_half = (value.is(Operation::bit_and) && operand <= UINT32_MAX) ||
                                     (value.is(Operation::shift_left) && operand >= 32 && operand < 64);
        low_half = drops_high_half ||
                   (low_half && !value.is(Operation::shift_right) && !value.is(Operation::shift_right_signed));
        if (const auto left = value.step ? recipe_for(value.left, low_half) : std::nullopt) {
            if (const auto right = recipe_for(value.right, low_half);
                right && left->size() + right->size() < max_steps) {
                return joined(*left, *right, value.step->operation);
            }
        }
        return undo_a_step_from(id, low_half && !drops_high_half);
    }

    /// If all that is missing from an address is an index: the address of an early element.
    std::optional<Steps> anchor_for(ValueId address, bool is_64_bit) const {
        std::vector<ValueId> terms{address};
        Steps steps{{}};
        std::uint64_t element = 0;
        for (std::size_t next = 0; next < terms.size() && terms.size() < max_steps / 4; ++next) {
            const Value& term = values_[terms[next]];
            // In `table[i - k]`, the displacement belongs to the index.
            if (static_cast<std::int64_t>(constant_in(terms[next]).value_or(0)) < 0) {
                continue;
            }
            if (const auto known = term.is(Operation::add) && !register_holding(terms[next])
                                       ? std::nullopt
                                       : recipe_for(terms[next])) {
                steps = joined(std::move(steps), *known, Operation::add);
            } else if (term.is(Operation::add)) {
                terms.insert(terms.end(), {term.left, term.right});
            } else if (const std::uint64_t scale = scale_of(term); scale != 0 || (term.narrow && is_64_bit)) {
                element = std::max({element, scale, std::uint64_t{1}});
            } else {
                return std::nullopt;
            }
        }
        // Element 1, not 0: code for arrays that count from 1 keeps a pointer to just before them.
        steps.front().value = element;
        return terms.size() < max_steps / 4 && steps.size() <= max_steps ? std::optional(steps) : std::nullopt;
    }

private:
    struct Value {
        std::optional<Step> step; ///< none if it is not known how it came about
        ValueId left = 0;
        ValueId right = 0;
        bool narrow = false; ///< made from at most 32 bits, so not a pointer

        bool is(Operation operation) const { return step && step->operation == operation; }
    };

    ValueId add(const Value& value) {
        values_.push_back(value);
        return values_.size() - 1;
    }
    ValueId opaque(bool narrow = false) { return add({.narrow = narrow}); }
    ValueId constant(std::uint64_t number) {
        return add({.step = Step{Step::Kind::constant, Operation::other, number}});
    }
    ValueId combine(Operation operation, ValueId left, ValueId right, bool narrow = false) {
        return add({Step{Step::Kind::operation, operation}, left, right, narrow});
    }
    std::optional<std::uint64_t> constant_in(ValueId id) const {
        const auto& step = values_[id].step;
        return step && step->kind == Step::Kind::constant ? std::optional(step->value) : std::nullopt;
    }
    std::optional<std::uint64_t> register_holding(ValueId id) const {
        const auto* const found = std::ranges::find(registers_, id);
        return found != registers_.end() ? std::optional(static_cast<std::uint64_t>(found - registers_.begin()))
                                         : std::nullopt;
    }
    ValueId zero_extend(ValueId id, unsigned bits) {
        return bits >= 64 ? id : combine(Operation::bit_and, id, constant((std::uint64_t{1} << bits) - 1), true);
    }
    ValueId sign_extend(ValueId id, unsigned bits) {
        const ValueId shift = constant(64 - bits);
        return bits >= 64
                   ? id
                   : combine(Operation::shift_right_signed, combine(Operation::shift_left, id, shift), shift, true);
    }

    /// The factor by which a term was scaled; 0 if it wasn't.
    std::uint64_t scale_of(const Value& term) const {
        constexpr std::uint64_t largest_element = 4096;
        const std::uint64_t operand = term.step ? constant_in(term.right).value_or(0) : 0;
        const std::uint64_t scale = term.is(Operation::multiply)     ? operand
                                    : term.is(Operation::shift_left) ? std::uint64_t{1} << operand % 64
                                                                     : 0;
        return scale > 1 && scale <= largest_element ? scale : 0;
    }

    /// For a value that is in a register, or constant.
    std::optional<Steps> directly(ValueId id) const {
        if (const auto number = register_holding(id)) {
            return Steps{{Step::Kind::general_register, Operation::other, *number}};
        }
        const auto& step = values_[id].step;
        return step && step->kind != Step::Kind::operation ? std::optional(Steps{*step}) : std::nullopt;
    }

    /// A value that is gone can be had from a register that holds it plus or minus something known.
    std::optional<Steps> undo_a_step_from(ValueId id, bool low_half) const {
        for (const ValueId held : registers_) {
            const Value& whole = values_[held];
            const Value& sum = low_half && whole.is(Operation::bit_and) && constant_in(whole.right) == UINT32_MAX
                                   ? values_[whole.left]
                                   : whole;
            const bool adds = sum.is(Operation::add) && (sum.left == id || sum.right == id);
            if (adds || (sum.is(Operation::subtract) && sum.left == id)) {
                if (const auto other = directly(sum.left == id ? sum.right : sum.left)) {
                    return joined(*directly(held), *other, adds ? Operation::subtract : Operation::add);
                }
            }
        }
        return std::nullopt;
    }

    ValueId value_of(const Operand& operand) {
        if (operand.kind == Operand::Kind::constant) {
            return constant(static_cast<std::uint64_t>(operand.value));
        }
        return operand.kind == Operand::Kind::general_register ? registers_.at(operand.number)
                                                               : opaque(operand.bits <= 32);
    }

    /// What the instruction leaves in its destination, if that is a whole register and the operation is known.
    std::optional<ValueId> result_of(const Instruction& instruction) {
        const unsigned bits = instruction.destination.bits;
        if (instruction.destination.kind != Operand::Kind::general_register || bits < 32) {
            return std::nullopt;
        }
        const Operation operation = instruction.operation;
        const ValueId left = value_of(instruction.left);
        const ValueId right = value_of(instruction.right);
        switch (operation) {
        case Operation::move:
            return zero_extend(right, std::min<unsigned>(bits, instruction.right.bits));
        case Operation::sign_extend:
            return zero_extend(sign_extend(right, instruction.right.bits), bits);
        case Operation::load_address:
            return zero_extend(address_of(instruction.memory), instruction.memory.wraps_at_32_bits ? 32 : bits);
        case Operation::add:
        case Operation::subtract:
        case Operation::multiply:
        case Operation::bit_or:
        case Operation::bit_xor:
            return zero_extend(combine(operation, left, right), bits);
        case Operation::bit_and:
            return zero_extend(combine(operation, left, right, constant_in(right).value_or(UINT64_MAX) <= UINT32_MAX),
                               bits);
        case Operation::shift_left:
        case Operation::shift_right:
        case Operation::shift_right_signed: {
            const ValueId operand =
                operation == Operation::shift_right_signed ? sign_extend(left, bits) : zero_extend(left, bits);
            const auto fixed = constant_in(right);
            const ValueId count =
                fixed ? constant(*fixed % bits) : combine(Operation::bit_and, right, constant(bits - 1));
            return zero_extend(combine(operation, operand, count, operation == Operation::shift_right && fixed >= 32U),
                               bits);
        }
        default:
            return std::nullopt;
        }
    }

    std::vector<Value> values_;
    std::array<ValueId, register_count> registers_{};
};

Steps wrapped(Steps steps, const MemoryOperand& memory) {
    if (memory.wraps_at_32_bits) {
        steps.insert(steps.end(), {{Step::Kind::constant, Operation::other, UINT32_MAX},
                                   {Step::Kind::operation, Operation::bit_and}});
    }
    return steps;
}

} // namespace

AddressRecipe AddressRecipe::after(std::span<const Instruction> path) {
    const Instruction& last = path.back();
    if (last.access == AccessKind::unknown) {
        return {};
    }
    if (last.operation == Operation::push && last.access == AccessKind::store) {
        return of_operand(last.memory);
    }
    ValueGraph graph;
    for (const Instruction& instruction : path.first(path.size() - 1)) {
        graph.run(instruction);
    }
    const ValueId address = graph.address_of(last.memory);
    graph.run(last);
    if (auto steps = graph.recipe_for(address)) {
        return {Yields::address, wrapped(std::move(*steps), last.memory)};
    }
    // With a segment, a displacement beside a lone index is where a thread-local array starts.
    if (last.memory.segment_relative) {
        const Step start{.value = static_cast<std::uint64_t>(last.memory.displacement) + last.memory.scale};
        return last.memory.base == no_register ? AddressRecipe(Yields::anchor, {start}) : AddressRecipe();
    }
    if (auto steps = graph.anchor_for(address, !last.memory.wraps_at_32_bits)) {
        return {Yields::anchor, wrapped(std::move(*steps), last.memory)};
    }
    return {};
}

AddressRecipe AddressRecipe::of_operand(const MemoryOperand& memory) {
    ValueGraph graph;
    auto steps = graph.recipe_for(graph.address_of(memory));
    return steps && !memory.segment_relative ? AddressRecipe(Yields::address, wrapped(std::move(*steps), memory))
                                             : AddressRecipe();
}

std::uint64_t AddressRecipe::evaluate(const Registers& registers, std::uint64_t code_base) const {
    std::array<std::uint64_t, max_steps / 2 + 2> stack{};
    std::size_t depth = 0;
    for (const Step& step : steps_) {
        if (step.kind == Step::Kind::operation) {
            --depth;
            stack.at(depth - 1) = apply(step.operation, stack.at(depth - 1), stack.at(depth));
        } else {
            stack.at(depth++) = step.kind == Step::Kind::constant    ? step.value
                                : step.kind == Step::Kind::code_base ? code_base
                                                                     : registers.values.at(step.value);
        }
    }
    return stack[0];
}

} // namespace memsample::x86
