#include "change/site_match.hpp"

#include "base/binary_finder.hpp"
#include "base/sandbox.hpp"
#include "heap/frame_walk.hpp"

#include <algorithm>

namespace memsample::agent {
namespace {

struct LoadedRule {
    CallRule rule;
    /// Where each of its return addresses was last found in this process.
    std::array<std::atomic<std::uint64_t>, CallRule::most_depth> loaded{};
    LoadedRule* next = nullptr;
};

constinit std::array<LoadedRule, ChangePlan::most_rules> loaded_rules;
/// Wherever a binary is loaded, its addresses keep their place within a page. This lists the rules by that place.
constinit std::array<LoadedRule*, smallest_page_bytes> rules_by_place{};
std::uint32_t most_frames_inside = 0;

[[gnu::noinline]] bool lies_at(std::uint64_t address, const BinaryPlace& place) {
    LoadedBinary found;
    return find_binary(address, found) && address - found.map->l_addr == place.address && !is_sandboxed() &&
           identity_of_binary(found.map->l_name) == place.file;
}

bool is_return_of(LoadedRule& known, std::size_t index, std::uint64_t address) {
    if (address == known.loaded[index].load(std::memory_order_relaxed)) {
        return true;
    }
    const BinaryPlace& place = known.rule.returns[index];
    if ((address - place.address) % smallest_page_bytes != 0 || !lies_at(address, place)) {
        return false;
    }
    known.loaded[index].store(address, std::memory_order_relaxed);
    return true;
}

bool step_to_caller(StackFrame& frame) {
    bool is_own = false;
    note_stack_pointer(frame.stack_pointer);
    return step_outward(frame, rule_at(frame.pc - 1, is_own));
}

bool follows_rule(LoadedRule& known, StackFrame frame) {
    for (std::size_t index = 0; index < known.rule.depth; ++index) {
        if ((index > 0 && !step_to_caller(frame)) || !is_return_of(known, index, frame.pc)) {
            return false;
        }
    }
    return true;
}

} // namespace

void learn_site(const ChangePlan& plan) {
    for (std::size_t index = 0; index < plan.rule_count; ++index) {
        LoadedRule& known = loaded_rules[index];
        known.rule = plan.rules[index];
        LoadedRule*& first = rules_by_place[known.rule.returns.front().address % smallest_page_bytes];
        known.next = first;
        first = &known;
        most_frames_inside = std::max(most_frames_inside, known.rule.frames_inside);
    }
}

bool is_called_from_site(const HookFrame* hook) {
    StackFrame frame{hook->return_address, word_of(hook + 1), hook->saved_frame_pointer};
    for (std::uint32_t inside = 0;; ++inside) {
        for (LoadedRule* known = rules_by_place[frame.pc % smallest_page_bytes]; known != nullptr;
             known = known->next) {
            if (inside <= known->rule.frames_inside && follows_rule(*known, frame)) {
                return true;
            }
        }
        if (inside == most_frames_inside || !step_to_caller(frame)) {
            return false;
        }
    }
}

} // namespace memsample::agent
