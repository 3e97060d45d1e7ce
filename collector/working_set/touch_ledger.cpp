#include "working_set/touch_ledger.hpp"

#include "support/units.hpp"

#include <algorithm>

namespace memsample {
namespace {

/// Each thread's stack would otherwise have a row in every interval.
constexpr std::uint64_t least_resident_bytes = mib;

TouchedPages row_of(const SeenMapping& seen, std::uint32_t processes, const TouchBounds& in_interval,
                    const TouchBounds& in_whole_run) {
    const std::uint64_t size = seen.pages.end - seen.pages.start;
    return {.region = seen.region,
            .start = seen.pages.start,
            .end = seen.pages.end,
            .processes = processes,
            .resident_bytes = std::max(in_whole_run.resident_bytes, std::min(seen.shared_memory_bytes, size)),
            .touched_bytes = in_interval.least_bytes,
            .most_touched_bytes = in_interval.most_bytes,
            .ever_touched_bytes = std::max(in_whole_run.least_bytes, in_interval.least_bytes),
            .most_ever_touched_bytes = std::max(in_whole_run.most_bytes, in_interval.least_bytes)};
}

} // namespace

std::span<const TouchLedger::Account> TouchLedger::overlapping(const std::vector<Account>& accounts,
                                                               const MappedPages& pages) {
    const auto first =
        std::ranges::partition_point(accounts, [&](const Account& one) { return one.seen.pages.end <= pages.start; });
    return {first, std::partition_point(first, accounts.end(),
                                        [&](const Account& one) { return one.seen.pages.start < pages.end; })};
}

TouchBounds TouchLedger::Account::in_interval() const {
    return {seen.mapped_in, seen.pages.resident_bytes, seen.pages.referenced_bytes, seen.pages.referenced_bytes};
}

TouchBounds TouchLedger::Account::in_whole_run() const {
    const std::uint64_t most = std::min(touched_before + seen.pages.referenced_bytes, seen.pages.resident_bytes);
    return {seen.mapped_in, seen.pages.resident_bytes, ever_touched, std::max(most, ever_touched)};
}

/// A mapping may have grown, or been split or merged, since the last look.
TouchLedger::Account TouchLedger::follow(SeenMapping seen, const std::vector<Account>& before) {
    Account account{std::move(seen)};
    MappedPages& pages = account.seen.pages;
    const std::span<const Account> earlier = overlapping(before, pages);
    std::uint64_t never_touched_before = earlier.empty() ? UINT64_MAX : 0;
    for (const Account& one : earlier) {
        never_touched_before += one.never_touched;
        account.touched_before += one.touched_before;
    }
    account.never_touched =
        std::min(pages.resident_bytes - std::min(pages.resident_bytes, pages.referenced_bytes), never_touched_before);
    account.ever_touched = pages.resident_bytes - account.never_touched;

    // Pages that the program has given back take their marks with them, and were touched all the same.
    if (earlier.size() == 1 && earlier.front().seen.pages.start == pages.start &&
        earlier.front().seen.pages.end == pages.end) {
        pages.referenced_bytes = std::max(pages.referenced_bytes, earlier.front().seen.pages.referenced_bytes);
        pages.resident_bytes = std::max(pages.resident_bytes, pages.referenced_bytes);
        account.ever_touched = std::max(account.ever_touched, earlier.front().ever_touched);
    }
    return account;
}

void TouchLedger::look(Id process, std::vector<SeenMapping> mappings) {
    std::vector<Account> before = std::move(accounts_[process]);
    std::vector<Account> accounts;
    accounts.reserve(mappings.size());
    for (SeenMapping& seen : mappings) {
        accounts.push_back(follow(std::move(seen), before));
    }
    for (Account& account : before) {
        if (overlapping(accounts, account.seen.pages).empty()) {
            retire(std::move(account));
        }
    }
    if (accounts.empty()) {
        accounts_.erase(process);
    } else {
        accounts_[process] = std::move(accounts);
    }
}

std::vector<Id> TouchLedger::processes() const {
    std::vector<Id> ids;
    std::ranges::transform(accounts_, std::back_inserter(ids), [](const auto& entry) { return entry.first; });
    return ids;
}

void TouchLedger::retire(Account account) {
    if (!account.seen.pages.shared) {
        ended_.push_back(std::move(account));
        return;
    }
    const auto add = [this](std::optional<TouchBounds>& sum, TouchBounds more) {
        sum = sum ? unite({std::move(*sum), std::move(more)}, page_bytes_) : std::move(more);
    };
    FormerSharers& former = former_sharers_[*account.seen.pages.shared];
    add(former.in_interval, account.in_interval());
    add(former.in_whole_run, account.in_whole_run());
    ++former.since_last_row;
    former.last = std::move(account);
}

TouchedPages TouchLedger::shared_row(const std::vector<const Account*>& sharers, const FormerSharers& former) const {
    std::vector<TouchBounds> in_interval;
    std::vector<TouchBounds> in_whole_run;
    for (const Account* const account : sharers) {
        in_interval.push_back(account->in_interval());
        in_whole_run.push_back(account->in_whole_run());
    }
    if (former.in_interval) {
        in_interval.push_back(*former.in_interval);
    }
    if (former.in_whole_run) {
        in_whole_run.push_back(*former.in_whole_run);
    }
    return row_of(sharers.empty() ? former.last.seen : sharers.front()->seen,
                  static_cast<std::uint32_t>(sharers.size()) + former.since_last_row, unite(in_interval, page_bytes_),
                  unite(in_whole_run, page_bytes_));
}

std::vector<TouchedPages> TouchLedger::close_interval() {
    std::vector<TouchedPages> rows;
    const auto add_private = [&rows](const Account& account) {
        rows.push_back(row_of(account.seen, 1, account.in_interval(), account.in_whole_run()));
    };
    std::ranges::for_each(std::exchange(ended_, {}), add_private);
    std::map<SharedName, std::vector<const Account*>> sharers;
    for (const auto& [process, accounts] : accounts_) {
        for (const Account& account : accounts) {
            if (account.seen.pages.shared) {
                sharers[*account.seen.pages.shared].push_back(&account);
            } else {
                add_private(account);
            }
        }
    }
    for (const auto& [name, former] : former_sharers_) {
        sharers.try_emplace(name);
    }
    for (const auto& [name, accounts] : sharers) {
        rows.push_back(shared_row(accounts, former_sharers_[name]));
        former_sharers_[name].since_last_row = 0;
        if (accounts.empty()) {
            former_sharers_.erase(name);
        }
    }
    std::erase_if(rows, [](const TouchedPages& row) { return row.resident_bytes < least_resident_bytes; });
    return rows;
}

void TouchLedger::note_clearing() {
    for (auto& [process, accounts] : accounts_) {
        for (Account& account : accounts) {
            account.touched_before += std::exchange(account.seen.pages.referenced_bytes, 0);
        }
    }
    for (auto& [name, former] : former_sharers_) {
        former.in_interval.reset();
    }
}

bool TouchLedger::is_all_touched() const {
    std::uint64_t resident = 0;
    std::uint64_t never_touched = 0;
    for (const auto& [process, accounts] : accounts_) {
        for (const Account& account : accounts) {
            resident += account.seen.pages.resident_bytes;
            never_touched += account.never_touched;
        }
    }
    return never_touched <= resident / 50;
}

} // namespace memsample
