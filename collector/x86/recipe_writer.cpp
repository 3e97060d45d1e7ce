#include "x86/recipe_writer.hpp"

#include <algorithm>

namespace memsample::x86 {
namespace {

using ValueKind = ValueGraph::Value::Kind;

/// The factor by which a term was scaled; 0 if it wasn't.
std::uint64_t scale_of(const ValueGraph& values, const ValueGraph::Value& term) {
    constexpr std::uint64_t largest_element = 4096;
    if (term.operation != Operation::multiply && term.operation != Operation::shift_left) {
        return 0;
    }
    const std::uint64_t scale = calculate(term.operation, 1, values.constant_in(term.right).value_or(0));
    return scale > 1 && scale <= largest_element ? scale : 0;
}

} // namespace

Recipe RecipeWriter::finish(Way way) {
    way = wraps_ ? combine(Operation::bit_and, way, constant(UINT32_MAX)) : way;
    steps_.resize(way ? *way + 1 : 0);
    always_works_.resize(steps_.size());
    return {steps_, {entry_, machine_.wrote_elsewhere()}};
}

RecipeWriter::Way RecipeWriter::add(const Step& step) {
    if (steps_.size() == Recipe::no_step) {
        return std::nullopt;
    }
    bool always_works = step.kind != Step::Kind::memory && step.kind != Step::Kind::argument;
    if (step.kind == Step::Kind::operation) {
        always_works = always_works_[step.left] && always_works_[step.right];
    } else if (step.kind == Step::Kind::either) {
        always_works = always_works_[step.right];
    }
    steps_.push_back(step);
    always_works_.push_back(always_works);
    return static_cast<Recipe::StepId>(steps_.size() - 1);
}

RecipeWriter::Way RecipeWriter::combine(Operation operation, Way left, Way right) {
    return left && right ? add({.kind = Step::Kind::operation, .operation = operation, .left = *left, .right = *right})
                         : std::nullopt;
}

RecipeWriter::Way RecipeWriter::either(Way first, Way second) {
    if (!first || !second || always_works_[*first]) {
        return first ? first : second;
    }
    return add({.kind = Step::Kind::either, .left = *first, .right = *second});
}

/// From here on no more ways are sought, which bounds the memory of all the recipes that a recorder keeps.
bool RecipeWriter::is_full() const {
    constexpr std::size_t most_steps = 160;
    return steps_.size() >= most_steps;
}

/// Where only the low half matters, a value that was cut to it is as good as the whole.
ValueId RecipeWriter::without_high_half(ValueId held, bool low_half) const {
    const ValueGraph::Value& value = values_[held];
    const bool is_cut = value.operation == Operation::bit_and && values_.constant_in(value.right) == UINT32_MAX;
    return low_half && is_cut ? value.left : held;
}

/// For a value that is in a register, or constant.
RecipeWriter::Way RecipeWriter::directly(ValueId id, bool low_half) {
    if (const auto number = values_.constant_in(id)) {
        return constant(*number);
    }
    if (values_[id].kind == ValueKind::code_base) {
        return add({.kind = Step::Kind::code_base});
    }
    for (std::uint8_t number = 0; number < register_count; ++number) {
        if (const ValueId held = machine_.registers().at(number);
            held == id || without_high_half(held, low_half) == id) {
            return add({.kind = Step::Kind::general_register, .number = number});
        }
    }
    return std::nullopt;
}

RecipeWriter::Way RecipeWriter::read(const SymbolicMachine::Cell& cell) {
    const Way base = cell.is_sure || cell.may_last ? exact(cell.place.base, false) : std::nullopt;
    const Way address = base ? combine(Operation::add, base, constant(cell.place.offset)) : std::nullopt;
    return address ? add({Step::Kind::memory, Operation::other, cell.is_sure, cell.may_last, *address, Recipe::no_step,
                          cell.size})
                   : std::nullopt;
}

RecipeWriter::Way RecipeWriter::from_memory(ValueId id, bool low_half) {
    Way way;
    for (const SymbolicMachine::Cell& cell : machine_.cells()) {
        if (cell.value == id || without_high_half(cell.value, low_half) == id) {
            way = either(read(cell), way);
        }
    }
    return way;
}

RecipeWriter::Way RecipeWriter::from_operands(ValueId id, bool low_half) {
    const ValueGraph::Value value = values_[id];
    if (value.kind != ValueKind::operation) {
        return std::nullopt;
    }
    const std::uint64_t operand = values_.constant_in(value.right).value_or(UINT64_MAX);
    const bool drops_high_half = (value.operation == Operation::bit_and && operand <= UINT32_MAX) ||
                                 (value.operation == Operation::shift_left && operand >= 32 && operand < 64);
    const bool shifts_right =
        value.operation == Operation::shift_right || value.operation == Operation::shift_right_signed;
    low_half = drops_high_half || (low_half && !shifts_right);
    const Way left = exact(value.left, low_half);
    return left ? combine(value.operation, left, exact(value.right, low_half)) : std::nullopt;
}

/// If `made` is the value plus or minus something at hand, takes that step back.
RecipeWriter::Way RecipeWriter::undone(ValueId id, ValueId made, const std::function<Way()>& way_to_made) {
    const ValueGraph::Value sum = values_[made];
    const bool adds = sum.operation == Operation::add && (sum.left == id || sum.right == id);
    if (!adds && (sum.operation != Operation::subtract || sum.left != id)) {
        return std::nullopt;
    }
    const Way other = directly(sum.left == id ? sum.right : sum.left, false);
    return other ? combine(adds ? Operation::subtract : Operation::add, way_to_made(), other) : std::nullopt;
}

RecipeWriter::Way RecipeWriter::from_results(ValueId id, bool low_half) {
    for (const ValueId held : machine_.registers()) {
        if (const Way way = undone(id, without_high_half(held, low_half), [&] { return directly(held, false); })) {
            return way;
        }
    }
    Way way;
    for (const SymbolicMachine::Cell& cell : machine_.cells()) {
        way = either(undone(id, without_high_half(cell.value, low_half), [&] { return read(cell); }), way);
    }
    return way;
}

RecipeWriter::Way RecipeWriter::from_caller(ValueId id) {
    const ValueGraph::Value value = values_[id];
    if (value.kind != ValueKind::argument || value.number == rsp || value.number == rbp) {
        return std::nullopt;
    }
    const Way stack_pointer = exact(values_.argument(rsp), false);
    if (!stack_pointer) {
        return std::nullopt;
    }
    return add({.kind = Step::Kind::argument,
                .left = *stack_pointer,
                .right = exact(values_.argument(rbp), false).value_or(Recipe::no_step),
                .number = value.number});
}

RecipeWriter::Way RecipeWriter::exact(ValueId id, bool low_half) {
    // While a value is being sought it has no way, so no way leads through itself.
    const auto [known, is_new] = ways_.try_emplace({id, low_half});
    if (!is_new) {
        return known->second;
    }
    Way way = directly(id, low_half);
    const auto is_settled = [&] { return is_full() || (way && always_works_[*way]); };
    way = is_settled() ? way : from_results(id, low_half);
    way = is_settled() ? way : either(from_memory(id, low_half), way);
    way = is_settled() ? way : either(way, from_operands(id, low_half));
    way = is_settled() ? way : either(way, from_caller(id));
    return known->second = way;
}

RecipeWriter::Way RecipeWriter::rough(ValueId id, Missing missing) {
    constexpr std::size_t most_terms = 32;
    const ValueGraph::Value term = values_[id];
    if (++terms_ > most_terms) {
        return std::nullopt;
    }
    // In `table[i - k]`, the displacement belongs to the index.
    if (static_cast<std::int64_t>(values_.constant_in(id).value_or(0)) < 0) {
        return constant(0);
    }
    if (term.operation == Operation::add) {
        if (const Way held = directly(id, false)) {
            return held;
        }
        const Way stored = from_memory(id, false);
        const Way left = rough(term.left, missing);
        return either(stored, left ? combine(Operation::add, left, rough(term.right, missing)) : std::nullopt);
    }
    const Way known = exact(id, false);
    // Element 1, not 0: code for arrays that count from 1 keeps a pointer to just before them.
    if (const std::uint64_t scale = scale_of(values_, term); scale != 0) {
        return either(known, constant(scale));
    }
    return !wraps_ && (term.is_narrow() || missing == Missing::any) ? either(known, constant(1)) : known;
}

} // namespace memsample::x86
