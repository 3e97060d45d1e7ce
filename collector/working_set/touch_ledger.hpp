#pragma once

#include "model/heap_records.hpp"
#include "working_set/shared_touches.hpp"

#include <map>
#include <span>

namespace memsample {

/// One of a process's large mappings, at one look.
struct SeenMapping {
    MappedPages pages;
    std::optional<PageSet> mapped_in;      ///< if other processes share it
    std::uint64_t shared_memory_bytes = 0; ///< see read_shared_memory_bytes
    Id region = 0;
};

/// Keeps account of the touches of each mapping, from look to look and across the clearing of their marks.
///
/// To clear the marks loses which pages had them, so the whole run's figure is then known only within bounds. A page
/// that was never touched was untouched in every interval. So all that is resident has been touched, but for the fewest
/// that any interval left untouched. And no more has been touched than the intervals add up to.
class TouchLedger {
public:
    explicit TouchLedger(std::uint64_t page_bytes) : page_bytes_(page_bytes) {}

    /// `mappings` are in address order. With none, the process has gone.
    void look(Id process, std::vector<SeenMapping> mappings);
    /// Those of which it has mappings.
    std::vector<Id> processes() const;

    /// The rows of an interval that ends now, without their times. They include the mappings that ended in it.
    std::vector<TouchedPages> close_interval();
    /// After `close_interval`, if the marks were cleared then.
    void note_clearing();
    /// Whether nearly all has been touched, so that to clear the marks would leave the whole run's figure as sure as it
    /// is.
    bool is_all_touched() const;

private:
    struct Account {
        SeenMapping seen;
        std::uint64_t never_touched = 0;  ///< at most
        std::uint64_t touched_before = 0; ///< summed over the intervals before the last clearing
        std::uint64_t ever_touched = 0;   ///< at least

        TouchBounds in_interval() const;
        TouchBounds in_whole_run() const;
    };

    /// What the processes that no longer map some shared memory had touched of it.
    struct FormerSharers {
        Account last;
        std::optional<TouchBounds> in_interval;
        std::optional<TouchBounds> in_whole_run;
        std::uint32_t since_last_row = 0;
    };

    using SharedName = std::pair<std::string, std::uint64_t>;

    /// Those that have an address in common with `pages`.
    static std::span<const Account> overlapping(const std::vector<Account>& accounts, const MappedPages& pages);
    static Account follow(SeenMapping seen, const std::vector<Account>& before);
    void retire(Account account);
    TouchedPages shared_row(const std::vector<const Account*>& sharers, const FormerSharers& former) const;

    std::uint64_t page_bytes_;
    std::map<Id, std::vector<Account>> accounts_; ///< by process
    std::vector<Account> ended_;                  ///< private ones, in this interval
    std::map<SharedName, FormerSharers> former_sharers_;
};

} // namespace memsample
