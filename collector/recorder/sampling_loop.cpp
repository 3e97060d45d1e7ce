#include "recorder/sampling_loop.hpp"

#include "os/clock.hpp"

namespace memsample {
namespace {

/// Rings are drained this often even when they are not filling, to open binaries while their processes live.
constexpr std::uint64_t usual_drain_interval = 20 * millisecond;
/// With bursts or a trace, also so that a new thread soon gets its ticks.
constexpr std::uint64_t agent_drain_interval = 5 * millisecond;
constexpr std::uint64_t first_progress = 5 * second;
constexpr std::uint64_t longest_silence = 60 * second;

} // namespace

SamplingLoop::SamplingLoop(RecordingParts& parts, std::uint64_t start, RecordOutcome& outcome)
    : parts_(parts), outcome_(outcome), schedule_(start, parts.options.delay, parts.options.duration),
      is_sampling_(parts.attachment == nullptr && schedule_.is_sampling()),
      next_rotation_(parts.options.switch_interval != 0 ? start + parts.options.switch_interval : never), start_(start),
      next_progress_(start + first_progress) {
    follow_schedule();
}

std::uint64_t SamplingLoop::drain_interval() const {
    if (!parts_.ticker) {
        return usual_drain_interval;
    }
    const std::uint64_t forced_period = parts_.options.tracing.forced_period;
    return forced_period != 0 ? std::clamp(forced_period, millisecond, agent_drain_interval) : agent_drain_interval;
}

void SamplingLoop::run() {
    std::vector<pollfd> descriptors{{parts_.program.descriptor(), POLLIN, 0},
                                    {parts_.control ? parts_.control->descriptor() : -1, POLLIN, 0}};
    for (const int ring : parts_.events->descriptors()) {
        descriptors.push_back({ring, POLLIN, 0});
    }
    const std::uint64_t interval = drain_interval();
    while (!schedule_.has_ended()) {
        wait_for(descriptors, std::min(now() + interval, schedule_.next_change()));
        if (has_subject_ended()) {
            schedule_.end(now());
        } else {
            schedule_.advance(now());
        }
        follow_schedule();
        obey_commands();
        if (!parts_.pipeline.is_full()) {
            drain();
        }
        tell_progress();
        parts_.pipeline.throw_if_failed();
        if (!parts_.memory_reserve.renew()) {
            throw std::bad_alloc();
        }
    }
}

bool SamplingLoop::has_subject_ended() {
    const bool is_asked_to_end = parts_.program.attend();
    if (parts_.attachment != nullptr && now() >= next_look_) {
        next_look_ = now() + std::max(usual_drain_interval, parts_.attachment->chosen_count() * 2 * millisecond);
        if (parts_.attachment->has_ended()) {
            return true;
        }
    }
    return parts_.child != nullptr ? !parts_.program.is_running() : is_asked_to_end;
}

void SamplingLoop::follow_schedule() {
    if (const bool wanted = schedule_.is_sampling() && !schedule_.has_ended(); wanted != is_sampling_) {
        parts_.events->set_sampling(wanted);
        is_sampling_ = wanted;
        if (parts_.agent != nullptr) {
            parts_.agent->set_paused(!wanted);
        }
    }
    for (const Gap& pause : schedule_.take_pauses()) {
        parts_.files.writer().add(pause);
        outcome_.was_paused = true;
    }
}

void SamplingLoop::obey_commands() {
    for (const std::string& command : parts_.control ? parts_.control->read_commands() : std::vector<std::string>()) {
        if (command == "enable" || command == "disable") {
            schedule_.set_sampling(command == "enable", now());
        } else if (command == "stop") {
            schedule_.end(now());
        } else if (command != "ping") {
            parts_.listener.warned(
                fmt::format("'{}' is not a control command; use enable, disable, stop or ping", command));
        }
        follow_schedule();
        parts_.control->acknowledge();
    }
}

void SamplingLoop::tell_progress() {
    // A representative trace leaves the program at nearly its own speed, and is stored only now and then.
    const TracingOptions& tracing = parts_.options.tracing;
    if (tracing.mode != agent::Mode::trace || tracing.reduction == Reduction::representative ||
        now() < next_progress_) {
        return;
    }
    const std::uint64_t elapsed = now() - start_;
    next_progress_ = now() + std::min(elapsed, longest_silence);
    const WrittenTotals totals = parts_.files.writer().totals();
    if (std::exchange(told_accesses_, totals.accesses) != totals.accesses) {
        parts_.listener.tracing(elapsed, totals);
    }
}

void SamplingLoop::drain() {
    Pipeline::Round round = parts_.drain();
    round.is_sampling = is_sampling_;
    if (is_sampling_ && round.horizon >= next_rotation_) {
        next_rotation_ = round.horizon + parts_.options.switch_interval -
                         (round.horizon - next_rotation_) % parts_.options.switch_interval;
        try {
            round.handover = parts_.files.rotate(round.horizon);
        } catch (const Error& error) {
            parts_.listener.warned(fmt::format("{}; the current file goes on", error.what()));
        }
    }
    parts_.pipeline.add(std::move(round));
}

} // namespace memsample
