#include "analysis/motions.hpp"
#include "stats/tally.hpp"

namespace memsample {

Motion& Motion::operator+=(const Motion& other) {
    samples += other.samples;
    span = std::max(span, other.span);
    bytes_in_line |= other.bytes_in_line;
    misaligned += other.misaligned;
    split += other.split;
    std::copy_n(other.steps.begin(),
                std::min(other.steps.size(), 4 * most_steps - std::min(steps.size(), 4 * most_steps)),
                std::back_inserter(steps));
    return *this;
}

Motions::InRegion& Motions::cell_of(const Batch& batch, std::size_t row) {
    return cells_[{static_cast<Id>(batch[Field::site][row]), static_cast<Id>(batch.objects[row]),
                   static_cast<Id>(batch[Field::region][row])}];
}

void Motions::add(const Batch& batch) {
    for (std::size_t row = 0; row < batch.size; ++row) {
        const std::uint64_t address = batch[Field::address][row];
        if (address == 0) {
            continue;
        }
        const std::uint64_t size =
            std::clamp<std::uint64_t>(tables_->sites[batch[Field::site][row]].size, 1, line_bytes);
        InRegion& cell = cell_of(batch, row);
        cell.low = std::min(cell.low, address);
        cell.high = std::max(cell.high, address + size);
        ++cell.motion.samples;
        cell.motion.bytes_in_line |=
            std::rotl(UINT64_MAX >> (line_bytes - size), static_cast<int>(address % line_bytes));
        cell.motion.misaligned += address % size != 0 ? 1 : 0;
        cell.motion.split += address % line_bytes + size > line_bytes ? 1 : 0;
    }
    if (is_timed_) {
        add_steps(batch);
    }
}

/// Each batch starts afresh, so that batches can come in any order.
void Motions::add_steps(const Batch& batch) {
    struct Seen {
        std::uint64_t address = 0;
        double time = 0;
    };
    CellMap<2, double> times; // by thread and loop
    CellMap<3, Seen> last;    // by thread, loop and object
    for (std::size_t row = 0; row < batch.size; ++row) {
        const auto thread = static_cast<Id>(batch[Field::thread][row]);
        const Id loop = loops_->loop_of(batch[Field::site][row]);
        const double time = times[{thread, loop}] += static_cast<double>(batch[Field::weight][row]);
        const std::uint64_t address = batch[Field::address][row];
        if (address == 0) {
            continue;
        }
        const Seen before = std::exchange(last[{thread, loop, static_cast<Id>(batch.objects[row])}], {address, time});
        std::vector<Motion::Step>& steps = cell_of(batch, row).motion.steps;
        if (before.address != 0 && time > before.time && steps.size() < Motion::most_steps) {
            steps.push_back(
                {static_cast<double>(static_cast<std::int64_t>(address - before.address)), time - before.time});
        }
    }
    times_.merge(times);
}

void Motions::merge(const Motions& other) {
    times_.merge(other.times_);
    other.cells_.for_each([this](const auto& key, const InRegion& more) {
        InRegion& cell = cells_[key];
        cell.motion += more.motion;
        cell.low = std::min(cell.low, more.low);
        cell.high = std::max(cell.high, more.high);
    });
}

std::map<Id, double> Motions::threads_by_loop() const {
    std::map<Id, WeightSum> sums;
    times_.for_each([&](const auto& key, double time) { sums[key[1]].add(time); });
    std::map<Id, double> threads;
    for (const auto& [loop, times] : sums) {
        threads[loop] = effective_samples(times);
    }
    return threads;
}

std::map<std::pair<Id, Id>, Motion> Motions::all() const {
    std::map<std::pair<Id, Id>, Motion> motions;
    cells_.for_each([&](const auto& key, const InRegion& cell) {
        Motion& motion = motions[{key[0], key[1]}] += cell.motion;
        motion.span = std::max(motion.span, cell.high - std::min(cell.low, cell.high));
    });
    return motions;
}

} // namespace memsample
