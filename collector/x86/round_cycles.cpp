#include "x86/round_cycles.hpp"
#include "support/units.hpp"

namespace memsample::x86 {
namespace {

/// The cycle at which each register and each stored place has its value, on a core that can do any amount at once.
class ReadyTimes {
public:
    void run(const Instruction& instruction, std::optional<std::uint64_t> address) {
        constexpr unsigned load_latency = 5;
        const Timing& timing = instruction.timing;
        unsigned start = timing.clears ? 0 : latest(instruction.reads, timing.vectors_read);
        start = std::max(start, timing.tests_flags ? flags_ : 0);
        const bool is_update = instruction.access == AccessKind::store && timing.latency != 0;
        if (instruction.access == AccessKind::load || is_update) {
            const auto stored = address ? stored_.find(*address) : stored_.end();
            const unsigned placed = latest(instruction.memory.registers(), 0);
            start = std::max(start, std::max(placed, stored != stored_.end() ? stored->second : 0) + load_latency);
        }
        const unsigned end = start + timing.latency;
        for (std::uint8_t number = 0; number < register_count; ++number) {
            // The stack pointer is kept apart, and waits for nothing.
            general_.at(number) = (instruction.writes & set_of(number) & ~set_of(rsp)) != 0 ? end : general_.at(number);
        }
        if (instruction.vector_written < vectors_.size()) {
            vectors_.at(instruction.vector_written) = end;
        }
        if (instruction.access == AccessKind::store && address) {
            stored_[*address] = end;
        }
        flags_ = timing.sets_flags ? end : flags_;
    }

    /// The most by which any register or the flags have moved on since `earlier`.
    unsigned most_since(const ReadyTimes& earlier) const {
        unsigned most = flags_ - std::min(flags_, earlier.flags_);
        for (const auto times : {&ReadyTimes::general_, &ReadyTimes::vectors_}) {
            for (std::size_t number = 0; number < (this->*times).size(); ++number) {
                const unsigned now = (this->*times).at(number);
                most = std::max(most, now - std::min(now, (earlier.*times).at(number)));
            }
        }
        return most;
    }

private:
    unsigned latest(RegisterSet general, std::uint32_t vectors) const {
        unsigned time = 0;
        for (std::size_t number = 0; number < general_.size(); ++number) {
            time = std::max({time, (general >> number & 1) != 0 ? general_.at(number) : 0,
                             (vectors >> number & 1) != 0 ? vectors_.at(number) : 0});
        }
        return time;
    }

    std::array<unsigned, 32> general_{};
    std::array<unsigned, 32> vectors_{};
    unsigned flags_ = 0;
    std::map<std::uint64_t, unsigned> stored_;
};

} // namespace

double chained_cycles(const CodePath& round, const PaperRun& run) {
    // In the first rounds, results are still on their way into the chains.
    constexpr std::size_t settling = 2;
    ReadyTimes times;
    ReadyTimes settled;
    for (std::size_t count = 0; count < PaperRun::rounds; ++count) {
        settled = count == settling ? times : settled;
        for (std::size_t position = 0; position < round.size(); ++position) {
            times.run(*round[position], run.address(position, count));
        }
    }
    return ratio(times.most_since(settled), PaperRun::rounds - settling);
}

double issue_cycles(const CodePath& round) {
    double loads = 0;
    double stores = 0;
    double vector_results = 0;
    double busy = 0;
    for (const Instruction* const instruction : round) {
        loads += instruction->access == AccessKind::load ? 1 : 0;
        stores += instruction->access == AccessKind::store ? 1 : 0;
        vector_results += instruction->vector_written != no_register && instruction->timing.latency != 0 ? 1 : 0;
        busy += instruction->timing.busy;
    }
    return std::max({1.0, ratio(round.size(), 4), loads / 2, stores, vector_results / 2.5, busy});
}

} // namespace memsample::x86
