#include "translate/block.hpp"

namespace memsample::agent {
namespace {

/// An upper bound.
std::size_t record_bytes_of(const Step& step) {
    return step.access_count == 0 ? 0 : step.accesses[0].lanes != 0 ? 96 : 16 * std::size_t{step.access_count} + 8;
}

} // namespace

void plan_block(BlockPlan& plan, std::size_t size, Obstacle (*is_obstacle)(const Step&)) {
    // Each branch that a block runs past is a guess, which costs a translation if it is wrong.
    constexpr unsigned most_branches = 4;
    std::size_t record_bytes = tag_bytes;
    unsigned branches = 0;
    plan.step_count = 0;
    while (plan.step_count < BlockPlan::max_steps) {
        const std::size_t offset = plan.end() - plan.pc;
        const Step step = decode_step(std::span(plan.bytes).first(size).subspan(offset), plan.end());
        plan.obstacle = step.flow == Flow::untranslatable ? Obstacle::instruction : is_obstacle(step);
        record_bytes += record_bytes_of(step);
        if (plan.obstacle != Obstacle::none || record_bytes > max_record_bytes) {
            return;
        }
        plan.steps[plan.step_count++] = step;
        const bool runs_past =
            step.flow == Flow::branch && !plan.may_change && step.target > step.pc && ++branches < most_branches;
        if (step.flow != Flow::next && !runs_past) {
            return;
        }
    }
}

bool flags_are_dead_at_entry(const BlockPlan& plan) {
    for (const Step& step : std::span(plan.steps).first(plan.step_count)) {
        if (step.reads_flags || step.flow != Flow::next) {
            return false;
        }
        if (step.replaces_flags) {
            return true;
        }
    }
    return false;
}

} // namespace memsample::agent
