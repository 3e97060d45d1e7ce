#pragma once

#include "x86/instruction.hpp"

#include <map>

namespace memsample::x86 {

using ValueId = std::uint32_t;

/// For the operations from `add` to `shift_right_signed`, on 64 bits.
std::uint64_t calculate(Operation operation, std::uint64_t left, std::uint64_t right);

/// The values that some code works with, as expressions. Values that are made in the same way have the same id.
class ValueGraph {
public:
    struct Value {
        enum class Kind : std::uint8_t { unknown, constant, code_base, argument, operation };
        Kind kind = Kind::unknown;
        Operation operation = Operation::other;
        std::uint8_t bits = 64; ///< all higher bits are zero
        bool is_sign_extended = false;
        ValueId left = 0;
        ValueId right = 0;
        std::uint64_t number = 0; ///< a constant, or an argument's register

        /// Whether it is made from at most 32 bits, and so is no pointer.
        bool is_narrow() const { return bits <= 32 || is_sign_extended; }
    };

    /// An address, as a constant distance from a value. Places with one base can be compared.
    struct Place {
        ValueId base = 0;
        std::uint64_t offset = 0;
    };

    const Value& operator[](ValueId id) const { return values_[id]; }
    std::optional<std::uint64_t> constant_in(ValueId id) const;

    ValueId unknown(unsigned bits = 64);
    ValueId constant(std::uint64_t number);
    ValueId code_base();
    /// What a register held when the function was entered.
    ValueId argument(std::uint8_t number);
    ValueId combine(Operation operation, ValueId left, ValueId right);
    ValueId plus(ValueId id, std::uint64_t number) { return combine(Operation::add, id, constant(number)); }
    ValueId zero_extend(ValueId id, unsigned bits);
    ValueId sign_extend(ValueId id, unsigned bits);
    Place place_of(ValueId address);

private:
    ValueId intern(const Value& value);
    std::uint8_t bits_of(Operation operation, ValueId left, ValueId right) const;

    std::vector<Value> values_;
    std::map<std::tuple<Value::Kind, Operation, ValueId, ValueId, std::uint64_t>, ValueId> ids_;
};

} // namespace memsample::x86
