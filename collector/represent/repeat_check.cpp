#include "represent/repeat_check.hpp"

#include "support/hash.hpp"

#include <algorithm>
#include <utility>

namespace memsample {
namespace {

std::uint64_t hash_of_step(std::uint64_t from, std::uint64_t to) {
    return scramble(from * golden_ratio + to);
}

} // namespace

PeriodPrint PeriodPrint::of(const std::vector<Chunk>& chunks, const WindowPlan& window) {
    PeriodPrint print{window.end - window.begin};
    std::uint64_t last = 0;
    std::uint64_t first = 0;
    for (auto chunk = chunks.begin(); first < window.end; first += chunk++->entry.rows) {
        if (first + chunk->entry.rows < window.begin) {
            continue;
        }
        for (std::uint64_t row = first; const std::uint64_t address : TraceRows(*chunk).addresses) {
            print.sum += row++ - window.begin < print.rows ? hash_of_step(last, address) : 0;
            last = address;
        }
    }
    return print;
}

void RepeatCheck::add(std::span<const std::uint64_t> addresses) {
    if (!last_address_ && !addresses.empty()) {
        last_address_ = addresses.front();
        addresses = addresses.subspan(1);
    }
    while (!addresses.empty() && !differs_) {
        const std::size_t count = std::min<std::uint64_t>(addresses.size(), earlier_.rows - open_.rows);
        std::uint64_t last = last_address_.value_or(0);
        std::uint64_t sum = open_.sum;
        std::uint64_t ordered_sum = ordered_sum_;
        for (const std::uint64_t address : addresses.first(count)) {
            sum += hash_of_step(std::exchange(last, address), address);
            ordered_sum += sum;
        }
        last_address_ = last;
        open_ = {open_.rows + count, sum};
        ordered_sum_ = ordered_sum;
        addresses = addresses.subspan(count);
        if (open_.rows == earlier_.rows) {
            end_period();
        }
    }
}

void RepeatCheck::end_period() {
    if (periods_++ == 0) {
        first_ordered_sum_ = ordered_sum_;
    }
    differs_ = open_.sum != earlier_.sum || ordered_sum_ != first_ordered_sum_;
    open_ = {};
    ordered_sum_ = 0;
}

} // namespace memsample
