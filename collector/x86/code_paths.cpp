#include "x86/code_paths.hpp"

#include <algorithm>
#include <queue>
#include <unordered_set>

namespace memsample::x86 {
namespace {

struct PathSearch {
    std::uint64_t start = 0;
    InstructionTest is_goal;
    bool passes_calls = false;
    std::size_t most_visited = 0;
};

/// Dijkstra's search for the path that strays least far from the start, and then has the fewest instructions. An inner
/// loop lies closer together than the loop around it, and compilers move slow paths away.
CodePath nearest_path(const FindInstruction& find, const PathSearch& search) {
    struct Arrival {
        std::uint64_t farthest;
        std::size_t length;
        std::uint64_t offset;
        std::size_t previous; ///< in `visited`

        bool operator>(const Arrival& other) const {
            return std::tie(farthest, length, offset) > std::tie(other.farthest, other.length, other.offset);
        }
    };
    std::priority_queue<Arrival, std::vector<Arrival>, std::greater<>> queue;
    std::unordered_set<std::uint64_t> seen;
    std::vector<std::pair<const Instruction*, std::size_t>> visited;
    queue.push({0, 1, search.start, 0});
    while (!queue.empty() && visited.size() < search.most_visited) {
        const Arrival step = queue.top();
        queue.pop();
        const Instruction* const instruction = seen.insert(step.offset).second ? find(step.offset) : nullptr;
        if (instruction == nullptr) {
            continue;
        }
        visited.emplace_back(instruction, step.previous);
        if (search.is_goal(*instruction)) {
            CodePath path(step.length);
            for (std::size_t left = step.length, at = visited.size() - 1; left > 0; --left, at = visited[at].second) {
                path[left - 1] = visited[at].first;
            }
            return path;
        }
        const auto go_to = [&](std::uint64_t offset) {
            const std::uint64_t distance = std::max(offset, search.start) - std::min(offset, search.start);
            queue.push({std::max(step.farthest, distance), step.length + 1, offset, visited.size() - 1});
        };
        const Flow flow = instruction->flow;
        if (flow == Flow::next || flow == Flow::branch || (flow == Flow::call && search.passes_calls)) {
            go_to(instruction->end());
        }
        if (flow == Flow::branch || flow == Flow::jump) {
            go_to(instruction->target);
        }
    }
    return {};
}

} // namespace

FindInstruction finder_of(const FunctionCode& code) {
    return [&code](std::uint64_t offset) {
        const auto found = code.index_at(offset);
        return found ? &code.instructions()[*found] : nullptr;
    };
}

FindInstruction CodeWindow::finder() {
    return [this](std::uint64_t offset) -> const Instruction* {
        if (offset - offset_ >= bytes_.size()) {
            return nullptr;
        }
        const auto [entry, is_new] = decoded_.try_emplace(offset);
        if (is_new) {
            entry->second = decode(ByteSpan(bytes_).subspan(offset - offset_), offset, true);
        }
        return entry->second ? &*entry->second : nullptr;
    };
}

CodePath path_without_calls(const FindInstruction& find, std::uint64_t start, const InstructionTest& is_goal) {
    return nearest_path(find, {.start = start, .is_goal = is_goal, .most_visited = 300});
}

CodePath round_through(const FindInstruction& find, const Instruction& last) {
    if (last.flow == Flow::stop) {
        return {};
    }
    const auto is_last = [&](const Instruction& instruction) { return instruction.offset == last.offset; };
    const auto round_from = [&](std::uint64_t start) {
        return nearest_path(find, {.start = start, .is_goal = is_last, .passes_calls = true, .most_visited = 600});
    };
    CodePath round = round_from(last.flow == Flow::jump ? last.target : last.end());
    if (last.flow == Flow::branch) {
        CodePath taken = round_from(last.target);
        round = round.empty() || (!taken.empty() && taken.size() < round.size()) ? std::move(taken) : std::move(round);
    }
    // Go's functions start again after growing their stack, and a call that panics seems to lead there.
    const auto is_prologue = [](const Instruction* instruction) { return sets_frame_pointer(*instruction); };
    return std::ranges::any_of(round, is_prologue) ? CodePath() : round;
}

std::vector<CodePath> other_rounds(const FindInstruction& find, const CodePath& round) {
    constexpr std::size_t most_rounds = 16;
    constexpr std::size_t longest_detour = 48;
    std::unordered_map<std::uint64_t, std::ptrdiff_t> positions;
    for (std::ptrdiff_t position = 0; const Instruction* const instruction : round) {
        positions[instruction->offset] = position++;
    }
    const auto rejoins = [&](const Instruction& instruction) { return positions.contains(instruction.offset); };
    std::vector<CodePath> rounds;
    for (auto next = round.begin() + 1; next < round.end() && rounds.size() < most_rounds; ++next) {
        const Instruction& branch = **(next - 1);
        if (branch.flow != Flow::branch) {
            continue;
        }
        const std::uint64_t other_way = (*next)->offset == branch.target ? branch.end() : branch.target;
        const CodePath detour =
            nearest_path(find, {.start = other_way, .is_goal = rejoins, .most_visited = longest_detour});
        const auto rest = detour.empty() ? round.begin() : round.begin() + positions[detour.back()->offset];
        if (rest >= next) {
            CodePath& other = rounds.emplace_back(round.begin(), next);
            other.insert(other.end(), detour.begin(), detour.end() - 1);
            other.insert(other.end(), rest, round.end());
        }
    }
    return rounds;
}

bool sets_frame_pointer(const Instruction& instruction) {
    const bool copies = instruction.operation == Operation::move && instruction.right.number == rsp;
    const bool offsets = instruction.operation == Operation::load_address && instruction.memory.base == rsp &&
                         instruction.memory.index == no_register;
    return instruction.destination.number == rbp && (copies || offsets);
}

} // namespace memsample::x86
