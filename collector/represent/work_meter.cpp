#include "represent/work_meter.hpp"

#include "analysis/ranks.hpp"
#include "support/hash.hpp"

namespace memsample {

void WorkMeter::add(const Sample& sample, const SampleOrigin& origin) {
    // Two small loops that lie side by side should still differ.
    constexpr unsigned code_bits = 6;
    constexpr std::size_t most_held = 1 << 16;
    // A program may wait by calls that are not wrapped, such as MPI_Test.
    if (origin.is_beside_timer || origin.in_agent || is_mpi_library(origin.module)) {
        return;
    }
    if (held_.size() == most_held) {
        release_held();
    }
    const auto bucket = static_cast<std::uint32_t>(scramble(origin.code >> code_bits) % agent::code_buckets);
    held_.push_back({sample[Field::time], sample[Field::weight], origin.tid, bucket});
}

void WorkMeter::release_held() {
    agent::Work& outside = steps_[agent::StepKind::repeats] == 0 ? opening_ : running_;
    agent::Work& work = window_ ? *window_ : outside;
    for (const Held& held : held_) {
        ++work.samples;
        work.weights.at(held.bucket) += held.weight;
    }
    held_.clear();
}

void WorkMeter::end_call(std::uint32_t tid, std::uint64_t start, std::uint64_t end, const agent::Steps& steps) {
    std::erase_if(held_, [&](const Held& held) { return (tid == 0 || held.tid == tid) && held.time >= start; });
    release_held();
    const bool has_begun = steps_[agent::StepKind::repeats] > 0;
    for (const agent::StepKind kind : agent::step_kinds) {
        // Some calls are not counted, and two threads' calls may come out of order.
        const std::uint64_t made = steps[kind] - std::min(steps[kind], steps_[kind]);
        steps_[kind] += made;
        if (window_) {
            window_steps_[kind] += made;
        } else if (made > 0 && has_begun) {
            period_steps_[kind] += made;
            totals_[kind] = {totals_[kind].steps + made, running_.samples, running_.weights};
        }
    }
    if (end >= published_at_ + millisecond) {
        board_.write(totals_);
        published_at_ = end;
    }
}

void WorkMeter::start_window() {
    release_held();
    window_.emplace();
}

agent::Work WorkMeter::end_window() {
    release_held();
    return std::exchange(window_, std::nullopt).value_or(agent::Work{});
}

WorkMeter::Period WorkMeter::take_period() {
    release_held();
    return {running_.since(std::exchange(taken_, running_)), std::exchange(period_steps_, {}),
            std::exchange(window_steps_, {})};
}

} // namespace memsample
