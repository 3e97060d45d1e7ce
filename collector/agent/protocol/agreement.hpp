#pragma once

// What a rank's MPI library, its agent and its recorder tell each other under --agree.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace memsample::agent {

/// The two ways in which a rank counts its progress in *steps*.
enum class StepKind : std::uint8_t {
    collectives, ///< those of all the job's ranks, which every rank counts alike
    repeats      ///< the times that it came back to a call that it had made since the last one
};
inline constexpr std::array step_kinds{StepKind::collectives, StepKind::repeats};

template <class Value> struct ByStepKind {
    std::array<Value, step_kinds.size()> values{};

    Value& operator[](StepKind kind) { return values[kind == StepKind::collectives ? 0 : 1]; }
    const Value& operator[](StepKind kind) const { return values[kind == StepKind::collectives ? 0 : 1]; }
};
using Steps = ByStepKind<std::uint64_t>;

/// Code is hashed into so many buckets, alike in every rank.
inline constexpr std::size_t code_buckets = 64;

/// The samples outside MPI of some whole steps.
struct Work {
    std::uint64_t steps = 0;
    std::uint64_t samples = 0;
    std::array<std::uint64_t, code_buckets> weights{};

    std::uint64_t weight() const {
        std::uint64_t sum = 0;
        for (const std::uint64_t part : weights) {
            sum += part;
        }
        return sum;
    }
    Work since(const Work& earlier) const {
        Work rest{steps - earlier.steps, samples - earlier.samples};
        for (std::size_t bucket = 0; bucket < code_buckets; ++bucket) {
            rest.weights[bucket] = weights[bucket] - earlier.weights[bucket];
        }
        return rest;
    }
};

/// Asks the agent for all the work so far, outside windows.
struct WorkQuery {
    static constexpr int request = 6;

    enum class Answer : std::uint8_t { no_recorder, being_written, given };

    Answer answer = Answer::no_recorder;
    bool is_trace = false;
    ByStepKind<Work> totals;
};

/// Only the recorder writes it. A reader tries once, so a recorder that dies halfway holds nobody up.
class WorkBoard {
public:
    void write(const ByStepKind<Work>& totals) {
        ++version_;
        for (std::size_t word = 0; const Work& work : totals.values) {
            words_[word++] = work.steps;
            words_[word++] = work.samples;
            for (const std::uint64_t weight : work.weights) {
                words_[word++] = weight;
            }
        }
        ++version_;
    }

    bool try_to_read(ByStepKind<Work>& totals) const {
        const std::uint64_t before = version_;
        for (std::size_t word = 0; Work & work : totals.values) {
            work.steps = words_[word++];
            work.samples = words_[word++];
            for (std::uint64_t& weight : work.weights) {
                weight = words_[word++];
            }
        }
        return before % 2 == 0 && version_ == before;
    }

private:
    std::atomic<std::uint64_t> version_; ///< odd while it is written
    std::array<std::atomic<std::uint64_t>, sizeof(ByStepKind<Work>) / sizeof(std::uint64_t)> words_;
};

/// One rank's part in a *choice*, which is a window and the ranks that keep it.
struct RankRole {
    std::uint32_t choice = 0; ///< from 1
    std::uint32_t rank = 0;
    std::uint32_t leader = 0; ///< the rank whose window stands for this one's
    std::uint32_t cluster_size = 0;
    bool keeps_window = false; ///< It is its own leader.
    bool is_outlier = false;
    StepKind step_kind = StepKind::collectives;
    std::uint64_t steps_an_iteration = 1;
};

/// What the MPI library hands to `memsample_annotate` as the agreement goes on.
struct AgreementEvent {
    static constexpr int request = 7;

    enum class Kind : std::uint8_t {
        mpi_starts,
        mpi_started,
        settled, ///< The role's choice stands for the run since the last such event.
        warm_up, ///< Tracing starts, so that the window's accesses have a past.
        window_starts,
        window_ends,
        mpi_ends,
        mpi_ended,
    };

    Kind kind = Kind::mpi_starts;
    RankRole role;
    std::uint64_t step = 0;   ///< of the role's kind
    std::uint64_t caller = 0; ///< where MPI starts or ends, the return address of the program's call
};

} // namespace memsample::agent
