#include "x86/function_code.hpp"

#include <algorithm>

namespace memsample::x86 {
namespace {

/// The first place from which all the decodings that end with `bytes` agree; none if too few end there.
std::optional<std::size_t> agreed_start(ByteSpan bytes, bool is_64_bit) {
    // Decodings from wrong places fall into step with the true one within a few instructions.
    constexpr std::size_t starting_points = 16;
    std::vector<std::size_t> votes(bytes.size());
    std::size_t voters = 0;
    for (std::size_t start = 0; start < std::min(starting_points, bytes.size()); ++start) {
        const FunctionCode attempt(bytes.subspan(start), start, is_64_bit);
        if (!attempt.instructions().empty() && attempt.instructions().back().end() == bytes.size()) {
            ++voters;
            for (const Instruction& instruction : attempt.instructions()) {
                ++votes[instruction.offset];
            }
        }
    }
    const auto agreed = static_cast<std::size_t>(std::ranges::find(votes, voters) - votes.begin());
    return voters >= starting_points / 4 ? std::optional(agreed) : std::nullopt;
}

} // namespace

FunctionCode::FunctionCode(ByteSpan bytes, std::uint64_t offset, bool is_64_bit) {
    constexpr std::size_t short_instruction = 3;
    instructions_.reserve(bytes.size() / short_instruction);
    while (const auto instruction = decode(bytes, offset, is_64_bit)) {
        if (instruction->flow == Flow::branch || instruction->flow == Flow::jump) {
            jumps_.push_back({instruction->target, instructions_.size()});
        }
        instructions_.push_back(*instruction);
        bytes = bytes.subspan(instruction->length);
        offset = instruction->end();
    }
    instructions_.shrink_to_fit();
    std::ranges::stable_sort(jumps_, {}, &Jump::target);
}

bool FunctionCode::is_jumped_to(std::uint64_t offset) const {
    return std::ranges::binary_search(jumps_, offset, {}, &Jump::target);
}

FunctionCode FunctionCode::around(ByteSpan bytes, std::uint64_t offset, std::uint64_t ip, bool is_64_bit) {
    constexpr std::size_t shortest_lead = 32;
    const std::size_t before = std::min<std::size_t>(ip - offset, bytes.size());
    // A JIT puts data in front of each function, so a start that is too early may lead nowhere.
    for (std::size_t lead = before;; lead = lead * 3 / 4) {
        const std::size_t first = before - lead;
        if (const auto agreed = agreed_start(bytes.subspan(first, lead), is_64_bit)) {
            return {bytes.subspan(first + *agreed), offset + first + *agreed, is_64_bit};
        }
        if (lead * 3 / 4 < shortest_lead) {
            return {bytes.subspan(before), offset + before, is_64_bit};
        }
    }
}

std::optional<std::size_t> FunctionCode::index_at(std::uint64_t offset) const {
    const auto found = std::ranges::lower_bound(instructions_, offset, {}, &Instruction::offset);
    return found != instructions_.end() && found->offset == offset
               ? std::optional(static_cast<std::size_t>(found - instructions_.begin()))
               : std::nullopt;
}

void FunctionCode::stop_at(std::size_t call) {
    Instruction& instruction = instructions_.at(call);
    instruction = {.offset = instruction.offset, .length = instruction.length, .flow = Flow::stop};
}

std::vector<std::size_t> FunctionCode::jumps_to(std::size_t index) const {
    std::vector<std::size_t> sources;
    auto jump = std::ranges::lower_bound(jumps_, instructions_[index].offset, {}, &Jump::target);
    for (; jump != jumps_.end() && jump->target == instructions_[index].offset; ++jump) {
        sources.push_back(jump->index);
    }
    return sources;
}

bool FunctionCode::is_fallen_into(std::size_t index) const {
    // Padding after a jump or a return is never run.
    while (index > 0 && instructions_[index - 1].operation == Operation::padding &&
           !is_jumped_to(instructions_[index - 1].offset)) {
        --index;
    }
    return index == 0 || (instructions_[index - 1].flow != Flow::jump && instructions_[index - 1].flow != Flow::stop);
}

std::span<const Instruction> FunctionCode::path_to(std::size_t index) const {
    constexpr std::size_t longest = 20;
    std::size_t first = index;
    while (first > 0 && index - first < longest && !is_jumped_to(instructions_[first].offset) &&
           (instructions_[first - 1].flow == Flow::next || instructions_[first - 1].flow == Flow::branch)) {
        --first;
    }
    return instructions().subspan(first, index - first + 1);
}

std::span<const Instruction> FunctionCode::loop_around(std::size_t index) const {
    constexpr std::size_t longest = 256;
    for (std::size_t last = index; last < std::min(instructions_.size(), index + longest); ++last) {
        const Instruction& jump = instructions_[last];
        if ((jump.flow == Flow::branch || jump.flow == Flow::jump) && jump.target <= instructions_[index].offset) {
            const auto head = index_at(jump.target);
            return head ? instructions().subspan(*head, last - *head + 1) : std::span<const Instruction>();
        }
    }
    return {};
}

} // namespace memsample::x86
