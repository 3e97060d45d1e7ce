#include "x86/value_graph.hpp"

#include <algorithm>
#include <bit>

namespace memsample::x86 {

std::uint64_t calculate(Operation operation, std::uint64_t left, std::uint64_t right) {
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

std::optional<std::uint64_t> ValueGraph::constant_in(ValueId id) const {
    return values_[id].kind == Value::Kind::constant ? std::optional(values_[id].number) : std::nullopt;
}

ValueId ValueGraph::intern(const Value& value) {
    const auto [entry, is_new] = ids_.try_emplace({value.kind, value.operation, value.left, value.right, value.number},
                                                  static_cast<ValueId>(values_.size()));
    if (is_new) {
        values_.push_back(value);
    }
    return entry->second;
}

ValueId ValueGraph::unknown(unsigned bits) {
    values_.push_back({.bits = static_cast<std::uint8_t>(std::min(bits, 64U))});
    return static_cast<ValueId>(values_.size() - 1);
}

ValueId ValueGraph::constant(std::uint64_t number) {
    return intern(
        {.kind = Value::Kind::constant, .bits = static_cast<std::uint8_t>(std::bit_width(number)), .number = number});
}

ValueId ValueGraph::code_base() {
    return intern({.kind = Value::Kind::code_base});
}

ValueId ValueGraph::argument(std::uint8_t number) {
    return intern({.kind = Value::Kind::argument, .number = number});
}

std::uint8_t ValueGraph::bits_of(Operation operation, ValueId left, ValueId right) const {
    const std::uint8_t bits = values_[left].bits;
    if (operation == Operation::bit_and) {
        return std::min(bits, values_[right].bits);
    }
    if (operation == Operation::shift_right) {
        return static_cast<std::uint8_t>(bits - std::min<std::uint64_t>(bits, constant_in(right).value_or(0) % 64));
    }
    return 64;
}

ValueId ValueGraph::combine(Operation operation, ValueId left, ValueId right) {
    if (constant_in(left) && constant_in(right)) {
        return constant(calculate(operation, values_[left].number, values_[right].number));
    }
    if (left == right && (operation == Operation::bit_xor || operation == Operation::subtract)) {
        return constant(0);
    }
    if (constant_in(left) && (operation == Operation::add || operation == Operation::multiply)) {
        std::swap(left, right);
    }
    // Constant steps add up to one, so that all the ways to a stack slot give the same place.
    const auto step = constant_in(right);
    if (step && (operation == Operation::add || operation == Operation::subtract)) {
        const Place place = place_of(left);
        const std::uint64_t offset = calculate(operation, place.offset, *step);
        if (offset == 0) {
            return place.base;
        }
        return intern({.kind = Value::Kind::operation,
                       .operation = Operation::add,
                       .left = place.base,
                       .right = constant(offset)});
    }
    return intern({.kind = Value::Kind::operation,
                   .operation = operation,
                   .bits = bits_of(operation, left, right),
                   .is_sign_extended = operation == Operation::shift_right_signed && step >= 32U,
                   .left = left,
                   .right = right});
}

ValueId ValueGraph::zero_extend(ValueId id, unsigned bits) {
    return values_[id].bits <= bits ? id : combine(Operation::bit_and, id, constant((std::uint64_t{1} << bits) - 1));
}

ValueId ValueGraph::sign_extend(ValueId id, unsigned bits) {
    if (bits >= 64) {
        return id;
    }
    const ValueId shift = constant(64 - bits);
    return combine(Operation::shift_right_signed, combine(Operation::shift_left, id, shift), shift);
}

ValueGraph::Place ValueGraph::place_of(ValueId address) {
    const Value value = values_[address];
    if (value.kind == Value::Kind::constant) {
        return {constant(0), value.number};
    }
    if (value.operation == Operation::add && constant_in(value.right)) {
        return {value.left, values_[value.right].number};
    }
    return {address, 0};
}

} // namespace memsample::x86
