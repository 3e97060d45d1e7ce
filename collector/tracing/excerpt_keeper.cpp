#include "tracing/excerpt_keeper.hpp"

#include <bit>

namespace memsample {

bool ExcerptKeeper::wants_excerpt_at(std::uint64_t pc, std::uint64_t time) {
    constexpr std::uint64_t bytes_of_a_loop = 128;
    // A large program starts nearly every burst in new code, so the clock sets a limit too.
    constexpr std::uint64_t kept_at_once = 32;
    constexpr std::uint64_t time_for_another = second / 2;
    first_time_ = first_time_ != 0 ? first_time_ : time;
    if (kept_ >= kept_at_once + (time - std::min(time, first_time_)) / time_for_another) {
        return false;
    }
    const bool is_wanted = std::has_single_bit(++bursts_by_code_[pc / bytes_of_a_loop]);
    kept_ += is_wanted ? 1 : 0;
    return is_wanted;
}

void ExcerptKeeper::add(Draft& draft, const Touches& touches) {
    if (!draft.is_wanted && !touches.all.empty()) {
        draft.is_wanted = wants_excerpt_at(touches.operands[touches.all.front().operand].pc, touches.start_time);
    }
    if (!draft.is_wanted.value_or(false)) {
        return;
    }
    const agent::Owner& owner = touches.owner;
    for (const Touch& touch :
         touches.all.first(std::min(touches.all.size(), excerpt_accesses - draft.accesses.size()))) {
        const Id called_from =
            converter_.called_from(owner.pid, {owner.tid, touches.start_time, touches.operands[touch.operand].pc});
        const Id region = converter_.region_at(owner.pid, touches.end_time, touch.address).region;
        draft.accesses.push_back(
            {{.region = region, .address = touch.address}, sites_.ask(touches, touch, called_from)});
    }
}

void ExcerptKeeper::close(Draft draft, Id burst) {
    for (Draft::Access& access : draft.accesses) {
        access.row.burst = burst;
    }
    if (!draft.accesses.empty()) {
        closed_.push_back(std::move(draft));
    }
}

void ExcerptKeeper::flush() {
    // What room is left in a full file is for the names.
    if (writer_.totals().cut != CutReason::none) {
        closed_.clear();
    }
    for (Draft& draft : std::exchange(closed_, {})) {
        for (Draft::Access& access : draft.accesses) {
            if (access.code->site == 0) {
                // There was no time to find it, and an excerpt must have no holes.
                break;
            }
            access.row.site = access.code->site;
            writer_.add(access.row);
        }
    }
}

} // namespace memsample
