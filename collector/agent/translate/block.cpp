#include "translate/block.hpp"

#include <algorithm>
#include <bit>

namespace memsample::agent {
namespace {

/// An upper bound.
std::size_t record_bytes_of(const Step& step) {
    return step.access_count == 0 ? 0 : step.accesses[0].lanes != 0 ? 96 : 16 * std::size_t{step.access_count} + 8;
}

/// A mark has only 32 bits for its distance from the block's start.
bool is_near(const BlockPlan& plan, std::uint64_t pc) {
    constexpr std::uint64_t reach = 1 << 30;
    return pc - plan.pc + reach < 2 * reach;
}

bool may_follow(const BlockPlan& plan, const Step& step) {
    const auto steps = std::span(plan.steps).first(plan.step_count);
    return (step.flow == Flow::jump || step.flow == Flow::call) && step.target >= plan.followable_start &&
           step.target < plan.followable_end && is_near(plan, step.target) &&
           std::ranges::none_of(steps, [&](const Step& earlier) { return earlier.pc == step.target; });
}

} // namespace

void plan_block(BlockPlan& plan, std::size_t size, Obstacle (*is_obstacle)(const Step&)) {
    std::size_t record_bytes = tag_bytes;
    unsigned branches = 0;
    std::size_t stretches = 1;
    std::span<std::uint8_t> code = std::span(plan.bytes).first(size);
    plan.step_count = 0;
    while (plan.step_count < BlockPlan::max_steps) {
        const Step step = decode_step(code, plan.end());
        plan.obstacle = step.flow == Flow::untranslatable ? Obstacle::instruction : is_obstacle(step);
        record_bytes += record_bytes_of(step);
        if (plan.obstacle != Obstacle::none || record_bytes > max_record_bytes) {
            return;
        }
        plan.steps[plan.step_count++] = step;
        code = code.subspan(step.length);
        if (stretches < BlockPlan::max_stretches && may_follow(plan, step)) {
            plan.steps[plan.step_count - 1].is_followed = true;
            code = std::span(plan.bytes)
                       .subspan(stretches++ * BlockPlan::max_bytes,
                                std::min(BlockPlan::max_bytes, plan.followable_end - step.target));
            std::copy_n(std::bit_cast<const std::uint8_t*>(step.target), code.size(), code.begin());
            continue;
        }
        const bool runs_past = step.flow == Flow::branch && !plan.may_change && step.target > step.pc &&
                               is_near(plan, step.target) && ++branches < BlockPlan::max_branches;
        if (step.flow != Flow::next && !runs_past) {
            return;
        }
    }
}

bool flags_are_dead_at_entry(const BlockPlan& plan) {
    for (const Step& step : std::span(plan.steps).first(plan.step_count)) {
        if (step.reads_flags || (step.flow != Flow::next && !step.is_followed)) {
            return false;
        }
        if (step.replaces_flags) {
            return true;
        }
    }
    return false;
}

} // namespace memsample::agent
