#include "support/parallel.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <latch>
#include <system_error>
#include <thread>

#ifdef MEMSAMPLE_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace memsample {
namespace {

/// ThreadSanitizer can't see into the library. This tells it of one promise that `run_pipeline` makes: all that was
/// done before a `leave` happens before the next `enter`.
class Turn {
public:
#ifdef MEMSAMPLE_THREAD_SANITIZER
    void enter() {
        __tsan_acquire(this);
    }
    void leave() {
        __tsan_release(this);
    }
#else
    void enter() {}
    void leave() {}
#endif
};

class HeldTurn {
public:
    explicit HeldTurn(Turn& turn) : turn_(turn) { turn_.enter(); }
    HeldTurn(const HeldTurn&) = delete;
    HeldTurn& operator=(const HeldTurn&) = delete;
    ~HeldTurn() { turn_.leave(); }

private:
    Turn& turn_;
};

/// One run, from the caller's first item to its return.
class Pipeline {
public:
    Pipeline(std::size_t depth, const std::vector<Stage>& stages)
        : stages_(stages), slot_turns_(depth), stage_turns_(stages.size()) {
        for (Turn& turn : slot_turns_) {
            turn.leave();
        }
    }
    Pipeline(const Pipeline&) = delete;
    Pipeline& operator=(const Pipeline&) = delete;
    ~Pipeline() {
        for (Turn& turn : slot_turns_) {
            turn.enter();
        }
    }

    void run(std::size_t count) {
        using tbb::filter_mode;
        std::size_t next = 0;
        auto chain = tbb::make_filter<void, std::size_t>(filter_mode::serial_in_order, [&](tbb::flow_control& flow) {
            if (next == count) {
                flow.stop();
            }
            return next++;
        });
        for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
            const bool is_parallel = stages_[stage].pace == Stage::Pace::parallel;
            chain = chain & tbb::make_filter<std::size_t, std::size_t>(
                                is_parallel ? filter_mode::parallel : filter_mode::serial_in_order,
                                [this, stage](std::size_t item) { return work_on(stage, item); });
        }
        // Items leave in order, so those under way are always consecutive.
        const auto exit = tbb::make_filter<std::size_t, void>(filter_mode::serial_in_order, [](std::size_t) {});
        tbb::parallel_pipeline(slot_turns_.size(), chain & exit);
    }

private:
    std::size_t work_on(std::size_t stage, std::size_t item) {
        Turn& slot_turn = slot_turns_[item % slot_turns_.size()];
        const HeldTurn after_last_stage(slot_turn);
        const HeldTurn after_last_item(stages_[stage].pace == Stage::Pace::in_order ? stage_turns_[stage] : slot_turn);
        stages_[stage].work(item);
        return item;
    }

    const std::vector<Stage>& stages_;
    std::vector<Turn> slot_turns_;
    std::vector<Turn> stage_turns_;
};

/// oneTBB fails where it can't start a thread, as under a low `ulimit -u`. So this tries first how many will start.
std::size_t threads_that_start(std::size_t wanted) {
    std::latch all_tried(1);
    std::vector<std::jthread> trials;
    trials.reserve(wanted);
    try {
        while (trials.size() < wanted) {
            trials.emplace_back([&all_tried] { all_tried.wait(); });
        }
    } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): the count is the answer
    }
    all_tried.count_down();
    return trials.size();
}

} // namespace

std::size_t usable_cores() {
    // More would only wait for the stages that keep an order.
    constexpr int most = 16;
    static const std::size_t cores = 1 + threads_that_start(std::min(tbb::info::default_concurrency(), most) - 1);
    return cores;
}

void run_pipeline(std::size_t count, std::size_t depth, const std::vector<Stage>& stages) {
    if (count > 1 && usable_cores() > 1) {
        // The window draws a preview while long scans go on, so a short run gets the other cores first.
        constexpr std::size_t short_run = 100;
        using Priority = tbb::task_arena::priority;
        tbb::task_arena arena(static_cast<int>(usable_cores()), 1,
                              count <= short_run ? Priority::high : Priority::normal);
        arena.execute([&] { Pipeline(depth, stages).run(count); });
        return;
    }
    for (std::size_t item = 0; item < count; ++item) {
        for (const Stage& stage : stages) {
            stage.work(item);
        }
    }
}

} // namespace memsample
