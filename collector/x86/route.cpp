#include "x86/route.hpp"

#include <algorithm>

namespace memsample::x86 {
namespace {

using InstructionList = std::vector<const Instruction*>;

/// The way to an instruction, in three parts. Without the first two, it starts in the middle of the function.
struct Route {
    bool starts_at_entry = false;
    std::span<const Instruction> opening; ///< ran once, from the entry on
    InstructionList middle;               ///< may have run after that, in any order
    InstructionList path;                 ///< ran last, in this order
};

/// Whether its own direct jumps are the only ways to its instructions. A jump out of it may go to its cold part, and
/// come back anywhere.
bool is_closed(const FunctionCode& code) {
    constexpr std::size_t most_instructions = 4000;
    return code.instructions().size() <= most_instructions &&
           std::ranges::all_of(code.instructions(), [&](const Instruction& instruction) {
               if (instruction.flow == Flow::jump || instruction.flow == Flow::branch) {
                   return code.index_at(instruction.target).has_value();
               }
               // Traps read nothing, whereas an indirect jump reads its target.
               return instruction.flow != Flow::stop || instruction.operation == Operation::near_return ||
                      (instruction.reads == 0 && instruction.access == AccessKind::unknown);
           });
}

bool takes_address_in(RegisterSet frame, const Instruction& instruction) {
    const auto is_in_frame = [&](const Operand& operand) { return (set_of(operand.number) & frame) != 0; };
    if (instruction.memory.index != no_register && (instruction.memory.registers() & frame) != 0) {
        return true;
    }
    if (instruction.operation == Operation::push) {
        return instruction.destination.number == rsp;
    }
    if (instruction.flow != Flow::next || instruction.operation == Operation::pop ||
        instruction.operation == Operation::leave || is_in_frame(instruction.destination)) {
        return false;
    }
    return is_in_frame(instruction.left) || is_in_frame(instruction.right) ||
           (instruction.operation == Operation::load_address && (instruction.memory.registers() & frame) != 0);
}

/// Whether a pointer into the function's frame can come about.
bool exposes_frame(const FunctionCode& code) {
    const bool has_frame_pointer = std::ranges::any_of(code.instructions(), [](const Instruction& instruction) {
        return instruction.destination.number == rbp && (instruction.reads & set_of(rsp)) != 0 &&
               instruction.access == AccessKind::unknown;
    });
    const RegisterSet frame = set_of(rsp) | (has_frame_pointer ? set_of(rbp) : 0);
    return std::ranges::any_of(code.instructions(),
                               [&](const Instruction& instruction) { return takes_address_in(frame, instruction); });
}

std::vector<std::size_t> ways_into(const FunctionCode& code, std::size_t index) {
    std::vector<std::size_t> ways = code.jumps_to(index);
    if (index > 0 && code.is_fallen_into(index)) {
        ways.push_back(index - 1);
    }
    return ways;
}

/// The instructions from `first` on that can run before `index`. None if one of them has no way into it, as where an
/// exception is caught.
std::optional<InstructionList> all_before(const FunctionCode& code, std::size_t index, std::size_t first) {
    InstructionList found;
    std::vector<bool> is_found(code.instructions().size());
    for (std::vector<std::size_t> pending{index}; !pending.empty();) {
        const std::size_t next = pending.back();
        pending.pop_back();
        const std::vector<std::size_t> ways = ways_into(code, next);
        if (ways.empty() && next != 0) {
            return std::nullopt;
        }
        for (const std::size_t way : ways) {
            if (way >= first && !is_found[way]) {
                is_found[way] = true;
                found.push_back(&code.instructions()[way]);
                pending.push_back(way);
            }
        }
    }
    return found;
}

/// Where jumps may land unseen, only the instructions just before are trusted.
Route short_route(const FunctionCode& code, std::size_t index) {
    constexpr std::size_t longest = 20;
    Route route;
    for (; route.path.size() < longest && index > 0 && code.jumps_to(index).empty() && code.is_fallen_into(index);
         --index) {
        route.path.insert(route.path.begin(), &code.instructions()[index - 1]);
    }
    return route;
}

Route route_in_closed_function(const FunctionCode& code, std::size_t index) {
    constexpr std::size_t longest = 96;
    const std::span<const Instruction> all = code.instructions();
    Route route;
    while (index > 0 && route.path.size() < longest) {
        const std::vector<std::size_t> ways = ways_into(code, index);
        if (ways.size() != 1) {
            break;
        }
        index = ways.front();
        route.path.push_back(&all[index]);
    }
    std::ranges::reverse(route.path);
    std::size_t opening = 0;
    while (opening < std::min(index, longest) && all[opening].flow == Flow::next && code.jumps_to(opening).empty()) {
        ++opening;
    }
    if (auto middle = all_before(code, index, opening)) {
        route.starts_at_entry = true;
        route.opening = all.first(opening);
        route.middle = std::move(*middle);
    }
    return route;
}

/// Runs routes on a machine, and with them the functions that they call. Unoptimised C++ and Rust find an element's
/// address through several levels of such calls.
class RouteRunner {
public:
    RouteRunner(SymbolicMachine& machine, const FindCallee& find_callee)
        : machine_(machine), find_callee_(find_callee) {}

    void run_opening(const FunctionCode& code, const Route& route) {
        if (route.starts_at_entry && exposes_frame(code)) {
            machine_.expose_stack();
        }
        for (const Instruction& instruction : route.opening) {
            machine_.run(instruction);
        }
        if (!route.middle.empty()) {
            machine_.run_in_any_order(route.middle);
        }
    }

    /// Runs the path of the function in which the route ends.
    void run_last_path(const Route& route, bool is_only_way) {
        constexpr std::ptrdiff_t calls_to_follow = 3;
        constexpr std::size_t instructions_for_a_call = 600;
        std::ptrdiff_t calls_left = std::ranges::count(route.path, Flow::call, &Instruction::flow);
        for (const Instruction* instruction : route.path) {
            budget_ = calls_left <= calls_to_follow ? instructions_for_a_call : 0;
            calls_left -= instruction->flow == Flow::call ? 1 : 0;
            run(*instruction, 0);
            // A `case` label between a store and a load would bring another value.
            if (!is_only_way) {
                machine_.forget_stores();
            }
        }
    }

private:
    void run(const Instruction& instruction, std::size_t depth) {
        if (instruction.flow != Flow::call || !follow_call(instruction, depth)) {
            machine_.run(instruction);
        }
    }

    bool follow_call(const Instruction& call, std::size_t depth) {
        constexpr std::size_t deepest = 12;
        const bool can_look = find_callee_ && call.target != 0 && budget_ > 0 && depth < deepest;
        const std::shared_ptr<const FunctionCode> callee = can_look ? find_callee_(call.target) : nullptr;
        if (!callee || callee->instructions().size() > budget_ || !is_closed(*callee) ||
            std::ranges::count(callee->instructions(), Operation::near_return, &Instruction::operation) != 1) {
            return false;
        }
        const std::span<const Instruction> all = callee->instructions();
        const auto exit = std::ranges::find(all, Operation::near_return, &Instruction::operation) - all.begin();
        const Route route = route_in_closed_function(*callee, static_cast<std::size_t>(exit));
        if (!route.starts_at_entry) {
            return false;
        }
        budget_ -= all.size();
        const SymbolicMachine::RegisterValues before = machine_.enter_call();
        run_opening(*callee, route);
        for (const Instruction* instruction : route.path) {
            run(*instruction, depth + 1);
        }
        machine_.leave_call(before);
        return true;
    }

    SymbolicMachine& machine_;
    const FindCallee& find_callee_;
    std::size_t budget_ = 0; ///< instructions of callees
};

} // namespace

SymbolicMachine run_up_to(const FunctionCode& code, std::size_t index, const FindCallee& find_callee) {
    const bool sees_all_ways = find_callee && is_closed(code);
    const Route route = sees_all_ways ? route_in_closed_function(code, index) : short_route(code, index);
    SymbolicMachine machine(route.starts_at_entry);
    RouteRunner runner(machine, find_callee);
    runner.run_opening(code, route);
    runner.run_last_path(route, sees_all_ways);
    return machine;
}

} // namespace memsample::x86
