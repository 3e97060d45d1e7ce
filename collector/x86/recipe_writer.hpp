#pragma once

#include "x86/recipe.hpp"
#include "x86/symbolic_machine.hpp"

namespace memsample::x86 {

/// Finds the ways to a value from where a machine has stopped: from a register or a place that holds it, from what it
/// was made of, from what was made of it, or from the caller. Each object writes one recipe, which is empty if there
/// is no way.
class RecipeWriter {
public:
    /// `entry` is the offset of the machine's function. With `wraps`, the result is cut to 32 bits.
    RecipeWriter(SymbolicMachine& machine, std::uint64_t entry, bool wraps)
        : machine_(machine), values_(machine.values()), entry_(entry), wraps_(wraps) {}

    Recipe exactly(ValueId id) { return finish(exact(id, false)); }

    /// Which terms of a sum may be missing.
    enum class Missing : std::uint8_t {
        indices, ///< what is scaled or narrow
        any,     ///< so the pointer too, which only the result can tell
    };
    /// For an address whose index is gone: that of an early element.
    Recipe roughly(ValueId address, Missing missing) { return finish(rough(address, missing)); }

    /// Whether the recipe needs nothing but registers.
    bool always_works() const { return !always_works_.empty() && always_works_.back(); }

private:
    using Step = Recipe::Step;
    using Way = std::optional<Recipe::StepId>;

    Recipe finish(Way way);
    Way add(const Step& step);
    Way constant(std::uint64_t number) { return add({.number = number}); }
    Way combine(Operation operation, Way left, Way right);
    Way either(Way first, Way second);
    bool is_full() const;

    ValueId without_high_half(ValueId held, bool low_half) const;
    Way directly(ValueId id, bool low_half);
    Way read(const SymbolicMachine::Cell& cell);
    Way from_memory(ValueId id, bool low_half);
    Way from_operands(ValueId id, bool low_half);
    Way undone(ValueId id, ValueId made, const std::function<Way()>& way_to_made);
    Way from_results(ValueId id, bool low_half);
    Way from_caller(ValueId id);
    /// With `low_half`, only the value's low 32 bits need be right.
    Way exact(ValueId id, bool low_half);
    Way rough(ValueId id, Missing missing);

    SymbolicMachine& machine_;
    ValueGraph& values_;
    std::uint64_t entry_;
    bool wraps_;
    std::vector<Step> steps_;
    std::vector<bool> always_works_; ///< for each step
    std::map<std::pair<ValueId, bool>, Way> ways_;
    std::size_t terms_ = 0;
};

} // namespace memsample::x86
