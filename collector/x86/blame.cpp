#include "x86/blame.hpp"

#include "support/hash.hpp"

#include <algorithm>

namespace memsample::x86 {
namespace {

/// Whether `load` follows links in a loop that changes its address in no other way. The registers
/// that it leaves then give its next access to the same structure.
bool follows_links(const Instruction& load, std::span<const Instruction> loop) {
    const RegisterSet used = load.memory.registers();
    const bool is_plain_load = (load.operation == Operation::move || load.operation == Operation::sign_extend) &&
                               load.access == AccessKind::load && load.destination.bits >= 32;
    return is_plain_load && !loop.empty() && std::ranges::all_of(loop, [&](const Instruction& other) {
               if (other.flow == Flow::call) {
                   return (used & ~kept_by_calls) == 0;
               }
               const bool is_link = other.operation == load.operation && other.access == AccessKind::load &&
                                    other.memory.base == load.memory.base && other.memory.index == load.memory.index &&
                                    other.writes == load.writes;
               return is_link || (other.writes & used) == 0;
           });
}

/// The same for `p = p->next` in unoptimised code, which keeps `p` in memory.
bool follows_links_through_memory(std::span<const Instruction> loop, const Instruction& load) {
    if (loop.empty() || &load == &loop.front() || &load == &loop.back()) {
        return false;
    }
    const auto position = static_cast<std::size_t>(&load - loop.data());
    const Instruction& before = loop[position - 1];
    const Instruction& after = loop[position + 1];
    const std::uint8_t pointer = load.memory.base;
    const auto loads_pointer = [&](const Instruction& instruction) {
        return instruction.operation == Operation::move && instruction.access == AccessKind::load &&
               instruction.access_size == 8 && instruction.destination.number == pointer;
    };
    return load.memory.index == no_register && loads_pointer(before) && loads_pointer(load) &&
           after.operation == Operation::move && after.access == AccessKind::store && after.memory == before.memory &&
           after.right.number == pointer && (after.memory.registers() & set_of(pointer)) == 0;
}

/// Whether a one-block loop takes these registers from the code before it, so that they are
/// already meaningful when it is first entered.
bool are_set_on_entry(RegisterSet wanted, std::span<const Instruction> loop) {
    for (const Instruction& instruction : loop) {
        // `xor eax, eax` reads its register only in name.
        const bool clears =
            instruction.operation == Operation::bit_xor && instruction.left.number == instruction.right.number;
        wanted &= clears ? wanted : ~instruction.reads;
        if ((instruction.writes & wanted) != 0 || instruction.flow == Flow::call) {
            return false;
        }
    }
    return true;
}

} // namespace

BlamePlan::BlamePlan(const FunctionCode& code, std::uint64_t interrupted, const FindCallee& find_callee)
    : interrupted_(interrupted) {
    const auto index = code.index_at(interrupted);
    if (!index) {
        return;
    }
    if (const Instruction& current = code.instructions()[*index]; current.operation == Operation::repeat_string) {
        string_sides_.push_back({{interrupted, current.access, current.access_size, 0, 0, current.copies_string},
                                 recipe_of_operand(current.memory)});
        if (current.copies_string) {
            MemoryOperand source = current.memory;
            source.base = rsi;
            string_sides_.push_back(
                {{interrupted, AccessKind::load, current.access_size, 0, 0, true}, recipe_of_operand(source)});
        }
    }
    for (const std::size_t jump : code.jumps_to(*index)) {
        add_suspect(code, jump, code.instructions()[jump].condition, true, find_callee);
    }
    if (*index == 0) {
        suspects_.push_back({{interrupted}}); // the caller
    } else if (code.is_fallen_into(*index)) {
        const std::uint8_t condition = code.instructions()[*index - 1].condition;
        add_suspect(code, *index - 1, condition != no_condition ? condition ^ 1 : condition, false, find_callee);
    }
}

void BlamePlan::add_suspect(const FunctionCode& code, std::size_t index, std::uint8_t condition, bool is_jump,
                            const FindCallee& find_callee) {
    std::span<const Instruction> path = code.path_to(index);
    const std::span<const Instruction> loop = code.loop_around(index);
    // A comparison and its branch are fused, and retire as one.
    if (path.back().condition != no_condition && path.size() > 1) {
        if (const Instruction& before = path[path.size() - 2];
            before.operation == Operation::compare && before.access != AccessKind::unknown) {
            path = path.first(path.size() - 1);
        }
    }
    const Instruction& last = path.back();
    Suspect suspect{.blame = {last.offset}, .condition = condition};
    // After a call, what ran last was the callee's return.
    if (last.flow == Flow::next && last.access != AccessKind::unknown) {
        suspect.blame = {last.offset, last.access, last.access_size};
        suspect.blame.is_thread_relative = last.memory.segment_relative;
        suspect.recipe = AddressRecipe(code, static_cast<std::size_t>(&last - code.instructions().data()), find_callee);
        if ((last.writes & last.memory.registers()) != 0 &&
            (follows_links(last, loop) || follows_links_through_memory(loop, last))) {
            suspect.next_node = recipe_of_operand(last.memory);
        }
        if (last.access == AccessKind::load && !last.memory.segment_relative &&
            (last.operation == Operation::move || last.operation == Operation::sign_extend)) {
            suspect.loaded_into = last.destination.number;
        }
    }
    suspect.closes_loop =
        is_jump && !loop.empty() && &loop.front() == &code.path_to(index).front() &&
        loop.front().offset == interrupted_ &&
        (suspect.blame.kind == AccessKind::unknown || are_set_on_entry(last.memory.registers(), loop));
    suspects_.push_back(std::move(suspect));
}

Blame BlamePlan::locate(const Suspect& culprit, const Snapshot& snapshot, const AskLate& ask_late) {
    Blame blame = culprit.blame;
    const Recipe& address = culprit.recipe.address();
    if (const auto observed = address.evaluate(snapshot)) {
        blame.address = *observed;
        return blame;
    }
    if (const auto next = culprit.next_node.evaluate(snapshot)) {
        blame.address = *next;
        blame.inferred = true;
        return blame;
    }
    LateAnswer late;
    if (ask_late && !address.empty() && culprit.loaded_into != no_register) {
        const std::uint64_t mask = blame.size < 8 ? (std::uint64_t{1} << 8 * blame.size) - 1 : UINT64_MAX;
        late = ask_late({[&](const ReadLate& read) { return address.evaluate(snapshot, read); },
                         snapshot.registers.values.at(culprit.loaded_into) & mask, blame.size,
                         culprit.recipe.is_in_reading_loop()});
    }
    if (late.address != 0) {
        blame.address = late.address;
        blame.inferred = true;
        return blame;
    }
    const std::uint64_t anchor = culprit.recipe.anchor(snapshot);
    blame.anchor = anchor != 0 ? anchor : late.anchor;
    return blame;
}

Blame BlamePlan::apply(const Snapshot& snapshot, const AskLate& ask_late) const {
    const Registers& registers = snapshot.registers;
    // A repeated string instruction is interrupted between its steps, with its registers at the next one.
    // Nothing shows which side of a copy it waits for, so each gets half of the samples.
    if (!string_sides_.empty() && registers.values[rcx] != 0) {
        const StringSide& side =
            string_sides_[scramble(registers.values[rsi] ^ scramble(registers.values[rdi])) % string_sides_.size()];
        Blame blame = side.blame;
        blame.address = side.address.evaluate(snapshot).value_or(0);
        blame.inferred = blame.inferred && blame.address != 0;
        return blame;
    }
    const Suspect* only = nullptr;
    const Suspect* loop_end = nullptr;
    std::size_t possible = 0;
    for (const Suspect& suspect : suspects_) {
        if (suspect.condition == no_condition || condition_holds(suspect.condition, registers.flags)) {
            ++possible;
            only = &suspect;
            loop_end = suspect.closes_loop ? &suspect : loop_end;
        }
    }
    const Suspect* const culprit = possible == 1 ? only : loop_end;
    if (culprit == nullptr) {
        return {interrupted_};
    }
    Blame blame = locate(*culprit, snapshot, ask_late);
    blame.inferred = blame.address != 0 && (blame.inferred || possible > 1);
    return blame;
}

} // namespace memsample::x86
