#pragma once

#include "x86/value_graph.hpp"

namespace memsample::x86 {

/// Runs code on symbols, to learn which registers and which places in memory hold each value in the end.
/// Whatever may have been overwritten is forgotten.
class SymbolicMachine {
public:
    using RegisterValues = std::array<ValueId, register_count>;

    /// A place in memory that was seen to hold a value.
    struct Cell {
        ValueGraph::Place place;
        std::uint16_t size = 0;
        ValueId value = 0;
        bool is_sure = true;   ///< it still does
        bool may_last = false; ///< nothing shows that the code goes on to change it
    };

    /// At a function's entry, the registers hold its arguments. Elsewhere they hold unknown values.
    explicit SymbolicMachine(bool is_at_entry);

    /// From now on, pointers may lead into the stack frames. Until then, only the stack and frame pointers do.
    void expose_stack() { is_stack_exposed_ = true; }

    ValueId address_of(const MemoryOperand& memory);
    /// A call is taken to do all that the calling convention allows.
    void run(const Instruction& instruction);
    /// For instructions that may have run any number of times, in any order.
    void run_in_any_order(std::span<const Instruction* const> instructions);
    /// Keeps only what loads have shown of memory.
    void forget_stores();

    /// For a call whose instructions are run too. The result is for `leave_call`.
    RegisterValues enter_call();
    void leave_call(const RegisterValues& before);
    /// Stops at a call that has not returned. Only the stack and frame pointers can be had from there.
    void wait_in_call(bool callee_wrote_elsewhere);

    /// Notes that what this loop stores doesn't last. Returns whether it may also store through pointers.
    bool expect_to_repeat(std::span<const Instruction> loop);

    ValueGraph& values() { return values_; }
    const RegisterValues& registers() const { return registers_; }
    /// The oldest first.
    const std::vector<Cell>& cells() const { return cells_; }
    /// Whether anything but the function's own frame, and those of its callees, may have been written.
    bool wrote_elsewhere() const { return wrote_elsewhere_; }

private:
    using Place = ValueGraph::Place;

    bool is_stack(ValueId base) const;
    bool is_private(ValueId base) const { return base == stack_bases_.front() && !is_stack_exposed_; }
    bool is_static(ValueId base) const;

    void set(std::uint8_t number, ValueId value);
    void clobber(RegisterSet registers);
    void remember(const Cell& cell);
    void forget_memory();
    void forget_below_stack_pointer();
    ValueId load(ValueId address, std::uint16_t size);
    void store(ValueId address, std::uint16_t size, std::optional<ValueId> value);
    void run_store(const Instruction& instruction, std::optional<ValueId> value);
    bool run_stack_operation(const Instruction& instruction);
    ValueId value_of(const Operand& operand, const Instruction& instruction);
    std::optional<ValueId> result_of(const Instruction& instruction);

    ValueGraph values_;
    RegisterValues registers_{};
    std::vector<Cell> cells_;
    std::vector<ValueId> stack_bases_; ///< the stack pointer gets another whenever it moves by an unknown amount
    bool is_stack_exposed_ = false;
    bool wrote_elsewhere_ = false;
};

} // namespace memsample::x86
