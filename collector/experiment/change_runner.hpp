#pragma once

#include "experiment/prepared_change.hpp"
#include "os/command_timer.hpp"

namespace memsample {

/// What a run showed of how far a change reaches.
struct Reach {
    std::array<std::uint64_t, std::tuple_size_v<agent::ChangeTally>> tally{};
    std::uint64_t huge_page_bytes = 0;    ///< the most that its processes were seen to have
    bool machine_gave_huge_pages = false; ///< to any process, during the run
    bool had_agent = false;
    std::vector<Untraced> left_out; ///< programs that the agent could not change

    std::uint64_t operator[](agent::Tallied what) const { return tally.at(static_cast<std::size_t>(what)); }
};

struct WatchedRun {
    TimedRun run;
    Reach reach;
};

/// Whether a changed run got huge pages that the command alone does not.
bool has_more_huge_pages(const WatchedRun& changed, const WatchedRun& alone);

/// Runs one command, with or without a change.
class ChangeRunner {
public:
    ChangeRunner(CommandTimer& timer, std::vector<std::string> command) : timer_(timer), command_(std::move(command)) {}

    // These two look at the program while it runs, so their times mean nothing.
    WatchedRun run_alone(bool watches_huge_pages);
    WatchedRun run_counting(const PreparedChange& change);

    TimedRun run_changed(const PreparedChange& change) { return run_with_agent(change, Role::changed).run; }
    TimedRun run_control(const PreparedChange& change) { return run_with_agent(change, Role::control).run; }

private:
    enum class Role : std::uint8_t { control, changed, counting };

    WatchedRun run_with_agent(const PreparedChange& change, Role role);

    CommandTimer& timer_;
    std::vector<std::string> command_;
};

/// Makes glibc's allocator ask for huge pages.
inline constexpr std::string_view huge_page_tunable = "glibc.malloc.hugetlb=1";

} // namespace memsample
