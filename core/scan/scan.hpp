#pragma once

// The one way in which analyses read rows. docs/architecture.md explains it.

#include "scan/reading.hpp"

#include <array>
#include <functional>
#include <memory>

namespace memsample {

/// An analysis's sums. It says what it needs, and is given batches that are never empty.
template <class T>
concept Accumulator = requires(T accumulator, const Batch& batch) {
    { accumulator.needs() } -> std::same_as<Needs>;
    accumulator.add(batch);
};

/// One that takes its rows in any order must also be this. It is copied while still blank, the copies are given
/// different rows on different cores, and then it merges them. It may take their contents.
template <class T>
concept Mergeable = std::copy_constructible<T> && requires(T accumulator, T& other) {
    accumulator.merge(other);
};

/// One that needs no order by time may also take a trace's rows folded, as RepeatFolder describes. It then counts
/// each row as often as it repeats. It is asked while blank, for each span of times that would be given as one time.
template <class T>
concept TakesFolded = requires(const T accumulator, TimeSpan times) {
    { accumulator.takes_folded(times) } -> std::same_as<bool>;
};

/// A result that can be had, once, after the scan that it was planned on has run, and while that scan exists.
template <class Result> using Planned = std::function<Result()>;

/// Decodes each chunk once for all its accumulators, on all cores. It skips the chunks that no selection touches, and
/// the columns that nothing needs.
class Scan {
public:
    explicit Scan(const Profile& profile) : profile_(profile) {}

    const Profile& profile() const { return profile_; }

    /// The result is the scan's own, and has its sums once the scan has run.
    template <Accumulator Sums> Sums& add(const Selection& selection, const StreamChoice& streams, Sums blank) {
        auto reading = std::make_unique<ReadingOf<Sums>>(selection, streams, std::move(blank));
        Sums& sums = reading->sums;
        readings_.push_back(std::move(reading));
        return sums;
    }

    /// Call it once.
    void run(const Job& job);

private:
    template <class Sums> class ReadingOf final : public Reading {
    public:
        ReadingOf(const Selection& selected, const StreamChoice& chosen, Sums blank)
            : Reading(selected, chosen, needs_of(blank)), sums(std::move(blank)) {}

        void add(std::size_t lane, const Batch& batch) override {
            if constexpr (Mergeable<Sums>) {
                if (needs.order == Order::any) {
                    std::unique_ptr<Sums>& copy = copies_.at(lane);
                    if (!copy) {
                        copy = std::make_unique<Sums>(std::as_const(sums));
                    }
                    copy->add(batch);
                    return;
                }
            }
            sums.add(batch);
        }

        void merge_lanes() override {
            if constexpr (Mergeable<Sums>) {
                for (std::unique_ptr<Sums>& copy : copies_) {
                    if (copy) {
                        sums.merge(*std::exchange(copy, nullptr));
                    }
                }
            }
        }

        bool takes_folded(TimeSpan times) const override {
            if constexpr (TakesFolded<Sums>) {
                return needs.order <= Order::thread && sums.takes_folded(times);
            }
            return false;
        }

        Sums sums;

    private:
        static Needs needs_of(const Sums& blank) {
            Needs own = blank.needs();
            own.order = Mergeable<Sums> ? own.order : std::max(own.order, Order::thread);
            return own;
        }

        std::array<std::unique_ptr<Sums>, lanes> copies_;
    };

    const Profile& profile_;
    std::vector<std::unique_ptr<Reading>> readings_;
};

/// A scan for one accumulator alone.
template <Accumulator Sums>
Sums scan_for(const Profile& profile, const Selection& selection, const StreamChoice& streams, Sums blank,
              const Job& job) {
    Scan scan(profile);
    Sums& sums = scan.add(selection, streams, std::move(blank));
    scan.run(job);
    return std::move(sums);
}

/// A scan for one function, which gets one batch at a time, at least in the order of each thread.
void for_each_batch(const Profile& profile, const Selection& selection, const StreamChoice& streams, const Needs& needs,
                    const Job& job, const std::function<void(const Batch&)>& take);

} // namespace memsample
