#include "python/stack_history.hpp"

#include <algorithm>

namespace memsample::python {
namespace {

using Look = StackHistory::Look;
using Looks = std::vector<const Look*>;

/// The looks that bear on a sample, and the index of the first one after it.
struct Window {
    Looks looks;
    std::size_t next = 0;
};

/// Whether the thread was at `place` throughout, if `is_at` holds at the looks on both sides of the sample.
///
/// In a loop of short lines, two looks agree by chance while the sample between them is elsewhere. Such a loop shows as
/// single looks that differ from their neighbours, and their share is about that of the samples that would be misnamed.
template <class Test> bool is_steady(const Window& window, Test is_at) {
    constexpr std::size_t fewest_looks = 6;
    constexpr std::size_t looks_for_each_stray = 20;
    const Looks& looks = window.looks;
    if (looks.size() < fewest_looks || window.next == 0 || window.next == looks.size() ||
        !is_at(*looks[window.next - 1]) || !is_at(*looks[window.next])) {
        return false;
    }
    std::size_t there = 0;
    std::size_t strays = 0;
    for (std::size_t index = 0; index < looks.size(); ++index) {
        const bool is_there = is_at(*looks[index]);
        there += is_there ? 1 : 0;
        const bool is_inner = index > 0 && index + 1 < looks.size();
        strays += is_inner && is_at(*looks[index - 1]) != is_there && is_at(*looks[index + 1]) != is_there ? 1 : 0;
    }
    return strays * looks_for_each_stray <= there;
}

std::optional<Place> steady_place(const Window& window) {
    if (window.next == 0 || window.looks[window.next - 1]->own.empty()) {
        return std::nullopt;
    }
    const Place& last = window.looks[window.next - 1]->own.front();
    if (is_steady(window, [&](const Look& look) { return !look.own.empty() && look.own.front() == last; })) {
        return last;
    }
    if (is_steady(window,
                  [&](const Look& look) { return !look.own.empty() && look.own[0].function == last.function; })) {
        return Place{last.function};
    }
    return std::nullopt;
}

/// `place`, and as many of its callers as were the same whenever its function was seen to run.
Stack with_callers(const Place& place, const Looks& looks) {
    std::optional<Stack> shared;
    for (const Look* const look : looks) {
        if (look->own.empty() || look->own.front().function != place.function) {
            continue;
        }
        if (!shared) {
            shared = look->own;
        }
        shared->erase(std::mismatch(shared->begin() + 1, shared->end(), look->own.begin() + 1, look->own.end()).first,
                      shared->end());
    }
    Stack stack = shared.value_or(Stack(1));
    stack.front() = place;
    return stack;
}

} // namespace

void StackHistory::add(std::uint64_t time, const Stack& stack) {
    // Two seconds' worth, for when conversion falls behind.
    constexpr std::size_t most_looks = 1024;
    if (looks_.size() == most_looks) {
        looks_.pop_front();
    }
    looks_.push_back({time, stack.empty() ? nullptr : stack.front().function, own_frames(stack)});
}

Stack StackHistory::stack_at(std::uint64_t time, const std::optional<Place>& running) const {
    constexpr std::ptrdiff_t looks_before = 48;
    constexpr std::ptrdiff_t looks_after = 16;
    const auto next = std::ranges::upper_bound(looks_, time, {}, &Look::time);
    Window all;
    Window alike; // The looks that found the same function running as the sample did.
    Author closest = Author::standard_library;
    for (auto look = next - std::min(looks_before, next - looks_.begin());
         look != next + std::min(looks_after, looks_.end() - next); ++look) {
        const auto add_to = [&](Window& window) {
            window.looks.push_back(&*look);
            window.next += look < next ? 1 : 0;
        };
        add_to(all);
        if (running && look->running == running->function) {
            add_to(alike);
        }
        closest = look->own.empty() ? closest : std::min(closest, look->own.front().function->author);
    }
    if (running &&
        (running->function->author == Author::user || (running->function->author <= closest && !all.looks.empty()))) {
        return with_callers(*running, all.looks);
    }
    std::optional<Place> place = steady_place(alike);
    if (!place || place->line == 0) {
        const std::optional<Place> of_all = steady_place(all);
        place = of_all ? of_all : place;
    }
    return place ? with_callers(*place, all.looks) : Stack();
}

} // namespace memsample::python
