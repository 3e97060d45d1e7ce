#include "x86/result_trail.hpp"

#include "x86/pointer_trail.hpp"
#include "x86/vector_move.hpp"

#include <algorithm>
#include <deque>
#include <set>

namespace memsample::x86 {
namespace {

constexpr std::size_t no_clue = SIZE_MAX;

/// A register, a lane or a stack slot that holds the result.
struct Copy {
    Lane lane; ///< a slot's has the number of its base register
    std::int64_t displacement = 0;
    std::uint64_t header = 0;
    std::size_t clue = no_clue; ///< that it is extending

    bool is_at(const Copy& other) const { return lane == other.lane && displacement == other.displacement; }
};

Copy in_register(std::uint8_t number) {
    return {{Lane::Kind::general_register, number}};
}

Copy in_lane(Lane lane, const MemoryOperand& memory) {
    if (lane.kind != Lane::Kind::memory) {
        return {lane};
    }
    return is_stack_slot(memory) ? Copy{{Lane::Kind::memory, memory.base}, memory.displacement + 8 * lane.index}
                                 : Copy{};
}

Lane lane_of_operand(const Operand& operand) {
    if (operand.bits != 64) {
        return {};
    }
    if (operand.kind == Operand::Kind::general_register) {
        return {Lane::Kind::general_register, operand.number};
    }
    return operand.kind == Operand::Kind::memory ? Lane{Lane::Kind::memory} : Lane{};
}

/// The stack slot that a register points at before an instruction, if it surely does.
std::optional<Copy> slot_pointed_at(const FunctionCode& code, std::size_t index, std::uint8_t number) {
    for (const TypeClue& clue : trace_register(code, index, number, 0)) {
        if ((clue.root == rsp || (clue.root == rbp && clue.offsets.front() < 0)) && clue.offsets.size() == 1 &&
            !clue.has_index) {
            return Copy{{Lane::Kind::memory, clue.root}, clue.offsets.front()};
        }
    }
    return std::nullopt;
}

class ResultTrail {
public:
    ResultTrail(const FunctionCode& code, ByteSpan bytes, std::size_t call, std::uint64_t code_base)
        : code_(code), bytes_(bytes), call_(call), code_base_(code_base), seen_{call} {}

    CallClues follow(std::vector<Copy> copies) {
        for (paths_.push_back({call_ + 1, std::move(copies)}); !paths_.empty(); paths_.pop_front()) {
            walk(paths_.front());
        }
        return std::move(clues_);
    }

private:
    struct Path {
        std::size_t index = 0;
        std::vector<Copy> copies;
        bool is_side_path = false; ///< it began at the target of a branch
    };

    void walk(Path& path) {
        constexpr std::size_t most_steps = 1000;
        const std::span<const Instruction> all = code_.instructions();
        for (; path.index < all.size() && !path.copies.empty() && seen_.size() < most_steps &&
               seen_.insert(path.index).second;
             ++path.index) {
            const Instruction& next = all[path.index];
            note_places(path, next);
            note_use(path, next);
            if (next.flow == Flow::branch || next.flow == Flow::jump) {
                if (!fork(path, next)) {
                    return;
                }
            } else if (next.flow == Flow::stop || (next.flow == Flow::call && may_not_return(path))) {
                return;
            }
            run(path, next);
        }
    }

    /// Unrelated code follows a call of abort, which compilers put on a side path.
    bool may_not_return(const Path& path) const {
        return path.is_side_path && path.index + 1 < code_.instructions().size() &&
               (!code_.jumps_to(path.index + 1).empty() ||
                code_.instructions()[path.index + 1].operation == Operation::padding);
    }

    /// Queues the jump's target, and returns whether to go on to the next instruction too. It leaves out the path on
    /// which the result was null.
    bool fork(const Path& path, const Instruction& jump) {
        constexpr std::uint8_t if_zero = 4;
        constexpr std::uint8_t unless_zero = 5;
        const Instruction& before = code_.instructions()[path.index - 1];
        const bool tests_for_null =
            before.operation == Operation::compare &&
            find(path, in_lane(lane_of_operand(before.left), before.memory)) != nullptr &&
            (before.right.kind == Operand::Kind::constant ? before.right.value == 0
                                                          : before.right.number == before.left.number);
        const auto target = code_.index_at(jump.target);
        if (target && !(tests_for_null && jump.condition == if_zero)) {
            const bool is_only_way = jump.flow == Flow::jump || (tests_for_null && jump.condition == unless_zero);
            Path& other = paths_.emplace_back(Path{*target, path.copies, path.is_side_path || !is_only_way});
            for (Copy& copy : other.copies) {
                copy.clue = no_clue;
            }
        }
        return jump.flow == Flow::branch && !(tests_for_null && jump.condition == unless_zero);
    }

    static const Copy* find(const Path& path, const Copy& place) {
        const auto found = std::ranges::find_if(path.copies, [&](const Copy& copy) { return copy.is_at(place); });
        return found != path.copies.end() ? &*found : nullptr;
    }

    bool add_result(TypeClue clue, std::uint64_t header) {
        constexpr std::size_t most_results = 256;
        if (clues_.results.size() >= most_results) {
            return false;
        }
        clues_.results.push_back({std::move(clue), header});
        return true;
    }

    void note_places(Path& path, const Instruction& next) {
        for (Copy& copy : path.copies) {
            if (copy.clue != no_clue) {
                clues_.results[copy.clue].clue.last = next.offset;
            } else if (copy.lane.kind != Lane::Kind::vector_register) {
                TypeClue clue{copy.lane.number, next.offset, next.offset, {copy.displacement}};
                clue.offsets.resize(copy.lane.kind == Lane::Kind::memory ? 2 : 1);
                copy.clue = add_result(std::move(clue), copy.header) ? clues_.results.size() - 1 : no_clue;
            }
        }
    }

    void note_use(const Path& path, const Instruction& next) {
        const Copy* const result = find(path, in_register(rax));
        if (result != nullptr && next.flow == Flow::stop && next.memory.base == rsp) {
            clues_.returned_header = clues_.returned_header.value_or(result->header);
        }
        if (result != nullptr && (next.reads & set_of(rax)) != 0 && next.right.bits != 32 && next.left.bits != 32) {
            clues_.uses_result = true;
        }
        if (next.flow == Flow::call && clues_.next_receiver.empty() && find(path, in_register(rsi)) != nullptr) {
            clues_.next_receiver = trace_register(code_, path.index, rdi, code_base_);
        }
    }

    void note_store(const Path& path, const Instruction& store, std::uint8_t lane, std::uint64_t header) {
        for (TypeClue& clue : trace_pointer(code_, path.index, code_base_)) {
            // A variable may be said to be there only once the store is done.
            clue.last = clue.last == store.offset ? store.end() : clue.last;
            clue.offsets.back() += 8 * lane;
            clue.offsets.push_back(0);
            add_result(std::move(clue), header);
        }
    }

    /// `new[]` returns a pointer that is a little past the start of its block.
    static std::optional<Copy> advanced_copy(const Path& path, const Instruction& next) {
        const bool is_sum = next.operation == Operation::add && next.right.kind == Operand::Kind::constant;
        const bool is_address = next.operation == Operation::load_address && next.memory.index == no_register;
        const std::int64_t amount = is_sum ? next.right.value : next.memory.displacement;
        const Copy* const source = find(path, in_register(is_sum ? next.left.number : next.memory.base));
        if ((!is_sum && !is_address) || source == nullptr || source->header != 0 || next.destination.bits != 64 ||
            (amount != 8 && amount != 16 && amount != 32 && amount != 64)) {
            return std::nullopt;
        }
        return Copy{in_register(next.destination.number).lane, 0, static_cast<std::uint64_t>(amount)};
    }

    static bool overwrites(const Instruction& next, const Copy& copy) {
        const RegisterSet lost = next.flow == Flow::call ? ~kept_by_calls : next.writes;
        if (copy.lane.kind == Lane::Kind::vector_register) {
            return next.flow == Flow::call;
        }
        const bool is_stored_over = copy.lane.kind == Lane::Kind::memory && next.access == AccessKind::store &&
                                    next.flow == Flow::next && next.memory.base == copy.lane.number &&
                                    next.memory.displacement < copy.displacement + 8 &&
                                    next.memory.displacement + next.access_size > copy.displacement;
        return is_stored_over || (lost & set_of(copy.lane.number)) != 0;
    }

    void run(Path& path, const Instruction& next) {
        const std::size_t start =
            std::min<std::size_t>(next.offset - code_.instructions().front().offset, bytes_.size());
        const std::vector<LaneCopy> moves =
            next.operation == Operation::move
                ? std::vector<LaneCopy>{{lane_of_operand(next.destination), lane_of_operand(next.right)}}
                : lane_copies(bytes_.subspan(start), next);
        std::vector<Copy> made;
        if (const auto advanced = advanced_copy(path, next)) {
            made.push_back(*advanced);
        }
        for (const LaneCopy& move : moves) {
            const Copy* const source = find(path, in_lane(move.from, next.memory));
            if (source != nullptr && move.to.kind == Lane::Kind::memory) {
                note_store(path, next, move.to.index, source->header);
            }
            if (Copy copy = in_lane(move.to, next.memory); source != nullptr && copy.lane.kind != Lane::Kind::none) {
                copy.header = source->header;
                made.push_back(copy);
            }
        }
        std::erase_if(path.copies, [&](const Copy& copy) {
            return overwrites(next, copy) || (copy.lane.kind == Lane::Kind::vector_register &&
                                              std::ranges::count(moves, copy.lane, &LaneCopy::to) > 0);
        });
        path.copies.insert(path.copies.end(), made.begin(), made.end());
    }

    const FunctionCode& code_;
    ByteSpan bytes_;
    std::size_t call_;
    std::uint64_t code_base_;
    std::set<std::size_t> seen_;
    std::deque<Path> paths_;
    CallClues clues_;
};

/// Unoptimised code builds a smart pointer in a temporary, and then calls its assignment.
std::vector<TypeClue> receiver_of_temporary(const FunctionCode& code, std::size_t call, const Copy& temporary,
                                            std::uint64_t code_base) {
    constexpr std::size_t reach = 12;
    const std::span<const Instruction> all = code.instructions();
    for (std::size_t index = call + 1, steps = 1; index < all.size() && steps < reach; ++steps) {
        if (all[index].flow == Flow::call) {
            const auto second = slot_pointed_at(code, index, rsi);
            return second && second->is_at(temporary) ? trace_register(code, index, rdi, code_base)
                                                      : std::vector<TypeClue>();
        }
        // GCC may put the throw of an earlier statement in between, and jump over it.
        index = all[index].flow == Flow::jump ? code.index_at(all[index].target).value_or(all.size()) : index + 1;
    }
    return {};
}

} // namespace

std::optional<std::vector<std::uint64_t>> tail_calls(const FunctionCode& code, std::uint64_t entry,
                                                     std::uint64_t target) {
    const std::span<const Instruction> all = code.instructions();
    // A stub may start with endbr64, and then jumps through memory.
    const std::size_t first = code.index_at(entry).value_or(all.size());
    if (std::ranges::any_of(all.subspan(first, std::min<std::size_t>(all.size() - first, 2)),
                            [](const Instruction& own) { return own.flow == Flow::stop && own.memory.ip_relative; })) {
        return std::nullopt;
    }
    std::vector<std::uint64_t> jumps;
    for (const Instruction& instruction : all) {
        if (instruction.flow != Flow::call && instruction.target == target) {
            jumps.push_back(instruction.end());
        }
    }
    return jumps;
}

CallClues trace_call(const FunctionCode& code, ByteSpan bytes, std::size_t call, bool calls_allocator,
                     std::uint64_t code_base) {
    CallClues clues{.returned_header = 0};
    if (code.instructions()[call].flow == Flow::call) {
        clues = ResultTrail(code, bytes, call, code_base).follow({in_register(rax)});
    }
    const auto slot = slot_pointed_at(code, call, rdi);
    if (slot && calls_allocator && !clues.uses_result) {
        clues = ResultTrail(code, bytes, call, code_base).follow({*slot});
    } else if (slot && clues.next_receiver.empty()) {
        clues.next_receiver = receiver_of_temporary(code, call, *slot, code_base);
    }
    clues.function = code.instructions().front().offset;
    clues.callee = code.instructions()[call].target;
    clues.first_argument = trace_register(code, call, rdi, code_base);
    return clues;
}

} // namespace memsample::x86
