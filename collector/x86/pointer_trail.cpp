#include "x86/pointer_trail.hpp"

#include <algorithm>
#include <deque>
#include <set>

namespace memsample::x86 {
namespace {

/// The store that last filled a stack slot, on every path to the instruction `load`; none if paths differ.
std::optional<std::size_t> only_store_to(const FunctionCode& code, const MemoryOperand& slot, std::size_t load) {
    constexpr int most_steps = 250;
    std::optional<std::size_t> store;
    std::vector<std::size_t> reached{load};
    std::set<std::size_t> seen_jumps;
    for (int steps = 0; !reached.empty(); ++steps) {
        const std::size_t index = reached.back();
        reached.pop_back();
        if (index == 0 || steps > most_steps) {
            return std::nullopt;
        }
        const std::vector<std::size_t> jumps = code.jumps_to(index);
        // Paths meet only where a jump leads, and what lies before that is walked once.
        if (!jumps.empty() && !seen_jumps.insert(index).second) {
            continue;
        }
        reached.insert(reached.end(), jumps.begin(), jumps.end());
        if (!code.is_fallen_into(index)) {
            continue;
        }
        const Instruction& before = code.instructions()[index - 1];
        const bool fills_slot =
            before.access == AccessKind::store && before.memory == slot && before.flow == Flow::next;
        const bool moves_base = before.flow != Flow::call && (before.writes & set_of(slot.base)) != 0;
        if (moves_base || (fills_slot && store.value_or(index - 1) != index - 1)) {
            return std::nullopt;
        }
        if (fills_slot) {
            store = index - 1;
        } else {
            reached.push_back(index - 1);
        }
    }
    return store;
}

/// Whether the loop around an instruction steps a register, which then points at another element each time.
bool is_stepped(const FunctionCode& code, std::size_t index, std::uint8_t number) {
    bool has_step = false;
    for (const Instruction& other : code.loop_around(index)) {
        if ((other.writes & set_of(number)) == 0) {
            continue;
        }
        if (other.operation != Operation::add && other.operation != Operation::subtract) {
            return false;
        }
        has_step = true;
    }
    return has_step && number != rsp;
}

class Trail {
public:
    Trail(const FunctionCode& code, std::uint64_t code_base) : code_(code), code_base_(code_base) {}

    std::vector<TypeClue> follow_from(const MemoryOperand& memory, std::size_t index) {
        constexpr std::size_t most_clues = 48;
        const bool is_in_array = is_stepped(code_, index, memory.base);
        add_operand(memory, {.offsets = {0}, .is_indexed = is_in_array, .has_index = is_in_array}, index);
        for (; !leads_.empty() && clues_.size() < most_clues; leads_.pop_front()) {
            follow(leads_.front().first, leads_.front().second);
        }
        return std::move(clues_);
    }

private:
    void add_lead(TypeClue clue, std::uint8_t root, std::size_t index) {
        constexpr std::size_t most_loads = 3;
        clue.root = root;
        if (root != no_register && clue.offsets.size() <= most_loads + 1 && seen_.emplace(index, root).second) {
            leads_.emplace_back(std::move(clue), index);
        }
    }

    /// `clue` leads on from the operand's address.
    void add_operand(const MemoryOperand& memory, TypeClue clue, std::size_t index) {
        if (memory.segment_relative) {
            return;
        }
        add(clue, memory.displacement);
        if (memory.index != no_register && clue.offsets.size() == 1) {
            clue.is_indexed = clue.has_index = true;
        }
        if (memory.base == no_register) {
            TypeClue& fixed = clues_.emplace_back(clue);
            fixed.root = TypeClue::module_base;
            add(fixed, memory.ip_relative ? 0 : static_cast<std::int64_t>(0 - code_base_));
        }
        add_lead(clue, memory.base, index);
        add_lead(clue, memory.scale == 1 ? memory.index : std::uint8_t{no_register}, index);
    }

    static void add(TypeClue& clue, std::int64_t amount) {
        clue.offsets.front() = static_cast<std::int64_t>(static_cast<std::uint64_t>(clue.offsets.front()) + amount);
    }

    /// Goes back from just before `index` to where the root was last written.
    void follow(TypeClue clue, std::size_t index) {
        constexpr std::size_t farthest = 400;
        const std::span<const Instruction> all = code_.instructions();
        const std::size_t start = index;
        const auto writes_root = [&](const Instruction& instruction) {
            return instruction.flow == Flow::call ? (kept_by_calls & set_of(clue.root)) == 0
                                                  : (instruction.writes & set_of(clue.root)) != 0;
        };
        const auto is_reached_in_order = [&] {
            return index > 0 && (code_.is_fallen_into(index) || all[index - 1].flow == Flow::call);
        };
        while (is_reached_in_order() && !writes_root(all[index - 1]) && start - index < farthest) {
            --index;
        }
        clue.first = all[index].offset;
        clue.last = all[start].offset;
        clues_.push_back(clue);
        if (!is_reached_in_order()) {
            for (const std::size_t jump : code_.jumps_to(index)) {
                add_lead(clue, clue.root, jump);
            }
        } else if (writes_root(all[index - 1]) && clue.root != rsp) {
            undo(all[index - 1], clue, index - 1);
        }
        for (std::size_t passed = index + 1; passed <= start; ++passed) {
            add_stack_copy(all.subspan(passed - 1, start - passed + 1), clue);
            // A loop may be entered by a jump into its middle.
            for (const std::size_t jump : code_.jumps_to(passed)) {
                if (jump < index && all[jump].flow == Flow::jump) {
                    add_lead(clue, clue.root, jump);
                }
            }
        }
    }

    /// Unoptimised Rust copies a value to its variable's slot, and goes on using the register.
    void add_stack_copy(std::span<const Instruction> stretch, const TypeClue& clue) {
        const Instruction& store = stretch.front();
        const auto spoils = [&](const Instruction& later) {
            return later.flow != Flow::call && ((later.writes & set_of(rsp)) != 0 ||
                                                (later.access == AccessKind::store && later.memory == store.memory));
        };
        if (store.operation == Operation::move && store.access == AccessKind::store && store.memory.base == rsp &&
            is_stack_slot(store.memory) && store.right.number == clue.root && store.right.bits == 64 &&
            std::ranges::none_of(stretch.subspan(1), spoils)) {
            TypeClue& copy = clues_.emplace_back(clue);
            copy.root = rsp;
            copy.first = store.end();
            copy.offsets.insert(copy.offsets.begin(), store.memory.displacement);
        }
    }

    /// Compilers park values in stack slots that belong to no variable.
    void follow_spill(const MemoryOperand& slot, const TypeClue& clue, std::size_t load) {
        if (const auto store = is_stack_slot(slot) ? only_store_to(code_, slot, load) : std::nullopt;
            store && code_.instructions()[*store].operation == Operation::move) {
            add_lead(clue, code_.instructions()[*store].right.number, *store);
        }
    }

    void undo(const Instruction& writer, TypeClue clue, std::size_t index) {
        using Kind = Operand::Kind;
        const Operand& source = writer.right;
        const bool is_whole = writer.destination.number == clue.root && writer.destination.bits == 64;
        const bool is_sum = writer.operation == Operation::add || writer.operation == Operation::subtract;
        if (writer.operation == Operation::move && source.kind == Kind::constant) {
            add_operand({.displacement = source.value}, clue, index);
        } else if (!is_whole) {
            return;
        } else if (writer.operation == Operation::load_address) {
            add_operand(writer.memory, clue, index);
        } else if (is_sum && source.kind == Kind::constant) {
            add(clue, writer.operation == Operation::add ? source.value : -source.value);
            clue.is_indexed = clue.is_indexed || clue.offsets.size() == 1;
            add_lead(clue, clue.root, index);
        } else if (writer.operation == Operation::move || writer.operation == Operation::add) {
            if (is_sum && clue.offsets.size() == 1) {
                clue.is_indexed = clue.has_index = true;
            }
            add_lead(clue, is_sum ? clue.root : std::uint8_t{no_register}, index);
            if (source.kind == Kind::memory) {
                follow_spill(writer.memory, clue, index);
                clue.offsets.insert(clue.offsets.begin(), 0);
                add_operand(writer.memory, clue, index);
            } else {
                add_lead(clue, source.number, index);
            }
        }
    }

    const FunctionCode& code_;
    std::uint64_t code_base_;
    std::deque<std::pair<TypeClue, std::size_t>> leads_;
    std::set<std::pair<std::size_t, std::uint8_t>> seen_;
    std::vector<TypeClue> clues_;
};

} // namespace

std::vector<TypeClue> trace_pointer(const FunctionCode& code, std::size_t index, std::uint64_t code_base) {
    return Trail(code, code_base).follow_from(code.instructions()[index].memory, index);
}

std::vector<TypeClue> trace_register(const FunctionCode& code, std::size_t index, std::uint8_t number,
                                     std::uint64_t code_base) {
    return Trail(code, code_base).follow_from({.base = number}, index);
}

bool is_stack_slot(const MemoryOperand& memory) {
    return (memory.base == rsp || memory.base == rbp) && memory.index == no_register && !memory.segment_relative;
}

std::vector<TypeClue> trace_result(const FunctionCode& code, std::size_t index, std::uint64_t code_base) {
    constexpr std::size_t reach = 16;
    std::vector<TypeClue> clues;
    RegisterSet holders = set_of(rax);
    for (const std::size_t end = std::min(index + reach, code.instructions().size()); index < end && holders != 0;
         ++index) {
        const Instruction& next = code.instructions()[index];
        for (RegisterSet rest = holders; rest != 0; rest &= rest - 1) {
            clues.push_back({static_cast<std::uint8_t>(std::countr_zero(rest)), next.offset, next.offset, {0}});
        }
        const bool copies =
            next.operation == Operation::move && next.right.bits == 64 && (holders & set_of(next.right.number)) != 0;
        for (TypeClue& clue : copies&& next.access == AccessKind::store ? trace_pointer(code, index, code_base)
                                                                        : std::vector<TypeClue>()) {
            // A variable may be said to be there only once the store is done.
            clue.last = clue.last == next.offset ? next.end() : clue.last;
            clue.offsets.push_back(0);
            clues.push_back(std::move(clue));
        }
        holders &= next.flow == Flow::call                              ? kept_by_calls
                   : next.flow == Flow::jump || next.flow == Flow::stop ? 0
                                                                        : ~next.writes;
        holders |= copies ? set_of(next.destination.number) : 0;
    }
    return clues;
}

} // namespace memsample::x86
