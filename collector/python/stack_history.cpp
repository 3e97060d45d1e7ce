#include "python/stack_history.hpp"

#include <algorithm>

namespace memsample::python {
namespace {

using Look = StackHistory::Look;
using Looks = std::vector<const Look*>;

constexpr std::size_t fewest_looks = 6;

/// The looks that bear on a sample, and the index of the first one after it.
struct Window {
    Looks looks;
    std::size_t next = 0;
};

template <class Test> Window window_of(const std::deque<Look>& looks, std::uint64_t time, Test is_wanted) {
    constexpr std::size_t most_before = 48;
    constexpr std::size_t most_after = 16;
    const auto next = std::ranges::upper_bound(looks, time, {}, &Look::time);
    Window window;
    for (auto look = next; look != looks.begin() && window.looks.size() < most_before;) {
        if (is_wanted(*--look)) {
            window.looks.push_back(&*look);
        }
    }
    std::ranges::reverse(window.looks);
    window.next = window.looks.size();
    for (auto look = next; look != looks.end() && window.looks.size() < window.next + most_after; ++look) {
        if (is_wanted(*look)) {
            window.looks.push_back(&*look);
        }
    }
    return window;
}

/// Whether `is_at` held from the look before the sample to the one after it.
///
/// In a loop of short lines, two looks agree by chance while the sample between them is elsewhere. Such a loop shows as
/// single looks that differ from their neighbours, and their share is about that of the samples that would be misnamed.
template <class Test> bool is_steady(const Window& window, Test is_at) {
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

/// For a sample in a library's function. `alike` has the looks that found the same function running, and `usual` is
/// where the thread seems to be if all looks count.
std::optional<Place> place_of_library_call(const std::optional<Place>& usual, const Window& alike) {
    const auto count_at = [&](const Place& place) {
        return static_cast<std::size_t>(std::ranges::count_if(
            alike.looks, [&](const Look* look) { return !look->own.empty() && look->own.front() == place; }));
    };
    if (std::optional<Place> steady = steady_place(alike); steady && steady->line != 0) {
        return steady;
    }
    if (!usual || alike.looks.empty()) {
        return usual;
    }
    // A line that takes little time is seldom seen, but the function may never have been called from another.
    const Look& latest = *alike.looks[std::max<std::size_t>(alike.next, 1) - 1];
    if (!latest.own.empty() && latest.own.front().function == usual->function && alike.looks.size() >= fewest_looks &&
        count_at(latest.own.front()) == alike.looks.size()) {
        return latest.own.front();
    }
    if (count_at(*usual) > 0) {
        return usual;
    }
    const bool is_in_function = !latest.own.empty() && latest.own.front().function == usual->function;
    return is_in_function ? std::optional(Place{usual->function}) : std::nullopt;
}

/// Whether no look found a frame whose author is closer to the user.
bool is_as_close_as_any(Author author, const Looks& looks) {
    return author == Author::user || (!looks.empty() && std::ranges::none_of(looks, [&](const Look* look) {
               return !look->own.empty() && look->own.front().function->author < author;
           }));
}

bool calls_own_code(const Place& place, const Looks& looks) {
    return std::ranges::any_of(looks, [&](const Look* look) {
        return !look->own.empty() && std::find(look->own.begin() + 1, look->own.end(), place) != look->own.end();
    });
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

void StackHistory::add(std::uint64_t time, const Stack& stack, bool held_still) {
    // Two seconds' worth, for when conversion falls behind.
    constexpr std::size_t most_looks = 1024;
    if (looks_.size() == most_looks) {
        looks_.pop_front();
    }
    tried_at_ = time;
    looks_.push_back({time, stack.empty() || !held_still ? nullptr : stack.front().function, own_frames(stack)});
}

Stack StackHistory::stack_at(std::uint64_t time, const Sighting& sighting) const {
    const Window all = window_of(looks_, time, [](const Look&) { return true; });
    const std::optional<Place>& running = sighting.running;
    if (running && is_as_close_as_any(running->function->author, all.looks)) {
        return with_callers(*running, all.looks);
    }
    if (sighting.user && !calls_own_code(*sighting.user, all.looks)) {
        return with_callers(*sighting.user, all.looks);
    }
    std::optional<Place> place = steady_place(all);
    if (running) {
        place = place_of_library_call(
            place, window_of(looks_, time, [&](const Look& look) { return look.running == running->function; }));
    }
    return place ? with_callers(*place, all.looks) : Stack();
}

} // namespace memsample::python
