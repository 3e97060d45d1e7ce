#include "represent/native_samples.hpp"

#include "support/hash.hpp"

#include <algorithm>

namespace memsample {

void NativeSamples::add(const Sample& sample, const SampleOrigin& origin) {
    constexpr std::uint64_t longest_busy_gap = 2 * millisecond;
    if (origin.is_beside_timer || origin.in_agent || origin.is_traced ||
        is_at_watchpoint(origin.pc, sample[Field::address])) {
        return;
    }
    // Where weights count events, a thread is taken to have run between two samples that are close.
    const std::uint64_t time = sample[Field::time];
    const std::uint64_t last = std::exchange(last_times_.try_emplace(origin.tid, time).first->second, time);
    add({.time = time,
         .cpu_time = origin.is_time ? sample[Field::weight] : std::min(time - last, longest_busy_gap),
         .code = origin.code,
         .address = sample[Field::address],
         .tid = origin.tid,
         .is_access = origin.is_access});
}

void NativeSamples::add(NativeSample sample) {
    constexpr std::uint64_t loop_bytes = 128;
    constexpr std::size_t most_samples = 65'536;
    NativeSample& addressed = last_addressed_[sample.tid];
    if (sample.address != 0) {
        addressed = sample;
    } else if (!sample.is_access && addressed.address != 0 &&
               sample.code - addressed.code + loop_bytes <= 2 * loop_bytes) {
        // It fell on a loop's arithmetic, and the loop is likely at work on the same data as a moment ago.
        sample.code = addressed.code;
        sample.address = addressed.address;
        sample.is_access = true;
    }
    clock_ += sample.cpu_time;
    sample.clock = clock_;
    if (scramble(++count_) % step_ == 0) {
        sample.cpu_time *= step_;
        samples_.push_back(sample);
    }
    if (samples_.size() == most_samples) {
        halve();
    }
}

void NativeSamples::ignore_watchpoint(std::uint64_t address) {
    constexpr std::size_t most_remembered = 8;
    watchpoints_.push_back(address);
    if (watchpoints_.size() > most_remembered) {
        watchpoints_.pop_front();
    }
}

bool NativeSamples::is_at_watchpoint(std::uint64_t pc, std::uint64_t address) const {
    // The address is worked out from the registers, which may have moved on a little.
    return std::ranges::any_of(watchpoints_, [=](std::uint64_t watched) {
        return pc == watched || address - watched + line_bytes <= 2 * line_bytes;
    });
}

void NativeSamples::halve() {
    for (std::size_t pair = 0; pair < samples_.size() / 2; ++pair) {
        // Always the first of two could keep step with two threads, or with a loop.
        samples_[pair] = samples_[2 * pair + scramble(count_ + pair) % 2];
        samples_[pair].cpu_time *= 2;
    }
    samples_.resize(samples_.size() / 2);
    step_ *= 2;
}

std::span<const NativeSample> NativeSamples::since(std::uint64_t clock) const {
    return {std::ranges::upper_bound(samples_, clock, {}, &NativeSample::clock), samples_.end()};
}

} // namespace memsample
