#include "analysis/calls/call_unwinder.hpp"

#include "profile/code_map.hpp"

#include <algorithm>

namespace memsample {

Functions::Functions(const Tables& tables) : functions_{{"[unknown]"}}, by_site_(tables.sites.size()) {
    std::map<std::pair<Id, std::string>, std::uint32_t> numbers;
    for (const Site& site : tables.sites) {
        std::string name =
            place_of(tables, site.id, std::max<std::size_t>(tables.frames[site.id].size(), 1) - 1).label();
        // A compiler moves a function's rare paths to a symbol of their own.
        name.resize(std::min({name.size(), name.find(" [clone .cold"), name.find(".cold")}));
        const auto [known, added] = numbers.try_emplace({site.module, name}, functions_.size());
        if (added) {
            functions_.push_back({std::move(name), site.id});
        }
        by_site_[site.id] = known->second;
    }
}

CallUnwinder::CallUnwinder(const Tables& tables, const Functions& functions, CallListener& listener)
    : tables_(tables), functions_(functions), listener_(listener) {}

void CallUnwinder::pop() {
    if (stack_.back().is_entered) {
        listener_.leave();
    }
    stack_.pop_back();
    is_too_deep_ = false;
}

void CallUnwinder::apply(const Segment& segment) {
    constexpr std::uint8_t most_jumps = 8;
    if (stack_.empty()) {
        stack_.push_back({UINT64_MAX});
    } else if (stack_.back().is_entered && stack_.back().function != segment.function && !is_too_deep_) {
        const StackFrame top = stack_.back();
        const auto chain = std::span(stack_).last(top.jumps + 1U);
        const auto known = std::ranges::find(chain, segment.function, &StackFrame::function);
        // Coming back to a function's start is a new call of it, and anywhere else the rest of the old one.
        const bool resumes = known != chain.end() && known->first_site != segment.first_site;
        const bool replaces_top = top.binds_lazily || top.jumps == most_jumps || stack_.size() == max_depth;
        const auto jumps =
            static_cast<std::uint8_t>(known != chain.end() ? known->jumps : top.jumps + (replaces_top ? 0 : 1));
        for (std::size_t count = top.jumps + 1U - jumps - (resumes ? 1 : 0); count > 0; --count) {
            pop();
        }
        if (!resumes) {
            stack_.push_back({.slot = top.slot, .jumps = jumps});
        }
    }
    if (StackFrame& top = stack_.back(); !top.is_entered) {
        top = {top.slot, segment.function, segment.first_site, true, top.jumps, segment.binds_lazily};
        listener_.enter(segment.function);
    }
    listener_.run(segment.accesses);
}

void CallUnwinder::settle(std::uint64_t lowest_live) {
    if (open_.accesses > 0) {
        segments_.push_back(std::exchange(open_, {}));
    }
    std::size_t live = stack_.size();
    while (live > 0 && stack_[live - 1].slot < lowest_live) {
        --live;
    }
    auto landing = segments_.end();
    if (live < stack_.size() && !segments_.empty()) {
        // The jump landed where a function of the surviving frame ran again, or else in the last one that ran.
        const auto chain = std::span(stack_).first(live).last(live > 0 ? stack_[live - 1].jumps + 1U : 0);
        landing = std::find_if(segments_.begin(), segments_.end() - 1, [&](const Segment& segment) {
            return std::ranges::count(chain, segment.function, &StackFrame::function) > 0;
        });
    }
    std::for_each(segments_.begin(), landing, [this](const Segment& segment) { apply(segment); });
    while (!stack_.empty() && stack_.back().slot < lowest_live) {
        pop();
    }
    std::for_each(landing, segments_.end(), [this](const Segment& segment) { apply(segment); });
    segments_.clear();
}

void CallUnwinder::start_segment(std::uint32_t function, std::uint64_t site) {
    constexpr std::size_t most_segments = 64;
    if (segments_.size() == most_segments) {
        settle(0);
    } else if (open_.accesses > 0) {
        segments_.push_back(open_);
    }
    open_ = {function, site, 0, std::exchange(binds_next_, false)};
}

/// A PLT entry's first use pushes two words and jumps again, to the function that binds it.
void CallUnwinder::add_stub_jump() {
    constexpr std::uint64_t lazy_stub_accesses = 4;
    if (row_ - std::exchange(last_stub_row_, row_) == lazy_stub_accesses && open_.accesses == lazy_stub_accesses) {
        stub_accesses_ += std::exchange(open_, {}).accesses;
        binds_next_ = true;
    }
    ++stub_accesses_;
}

void CallUnwinder::add_return(std::uint64_t slot) {
    settle(slot);
    const StackFrame top = stack_.back();
    if (top.slot == slot) {
        for (unsigned count = 0; count <= top.jumps; ++count) {
            pop();
        }
    } else if (!is_too_deep_ && (top.jumps > 0 || top.slot == UINT64_MAX)) {
        // From a signal handler, or from a call that came before the trace.
        pop();
    }
}

void CallUnwinder::add(std::span<const std::uint64_t> sites, std::span<const std::uint64_t> addresses) {
    for (std::size_t row = 0; row < sites.size(); ++row, ++row_) {
        const SiteRole role = tables_.sites[sites[row]].role;
        if (role == SiteRole::stub_jump) {
            add_stub_jump();
            continue;
        }
        if (const std::uint32_t function = functions_.of_site(sites[row]);
            function != open_.function || open_.accesses == 0) {
            start_segment(function, sites[row]);
        }
        open_.accesses += 1 + std::exchange(stub_accesses_, 0);
        if (role == SiteRole::call) {
            settle(std::min(addresses[row], UINT64_MAX - 1) + 1);
            is_too_deep_ = stack_.size() >= max_depth;
            if (!is_too_deep_) {
                stack_.push_back({addresses[row]});
            }
        } else if (role == SiteRole::function_return) {
            add_return(addresses[row]);
        }
    }
}

void CallUnwinder::finish() {
    open_.accesses += std::exchange(stub_accesses_, 0);
    settle(0);
    while (!stack_.empty()) {
        pop();
    }
}

} // namespace memsample
