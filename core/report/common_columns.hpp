#pragma once

// Columns and notes that several views share.

#include "analysis/breakdown.hpp"
#include "report/table.hpp"

namespace memsample {

struct TierColumn {
    Tier tier;
    const char* key;
    const char* heading;
};
inline constexpr std::array tier_columns{
    TierColumn{Tier::l1, "l1", "L1"},         TierColumn{Tier::fill_buffer, "lfb", "LFB"},
    TierColumn{Tier::l2, "l2", "L2"},         TierColumn{Tier::l3, "l3", "L3"},
    TierColumn{Tier::ram, "ram", "RAM"},      TierColumn{Tier::far, "far", "far"},
    TierColumn{Tier::missed, "miss", "miss"},
};
/// The one or two tiers with most of `whole`. People get these; scripts get them all.
std::string main_tiers_text(const std::array<double, tier_count>& amounts, double whole);

/// share, share_low, share_high, amount and samples. Where one kind of access is weighed, people see the samples of
/// loads and of stores in place of their sum.
void put_share(Table& table, const Tally& part, const Tally& whole, const StreamChoice& streams);
/// A weight in its stream's unit; time is given in seconds.
void put_amount(Table& table, double weight, const StreamChoice& streams);
/// For people, the share of the timer that ran beside the hardware. It is unknown if `whole` is empty.
void show_time_share(Table& table, const WeightSum& part, const WeightSum& whole);
/// For scripts, the same as time_share, time_share_low, time_share_high and time_s; and load_amount and store_amount.
void put_time_and_amounts(Table& table, const Tally& tally, const WeightSum& time, const WeightSum& whole_time,
                          const StreamChoice& streams);
/// mean_latency and latency_share.
void put_latency(Table& table, const Tally& part, const Tally& whole);
/// Latency, and the shares of memory levels. Unknown unless the hardware gave them.
void put_outcomes(Table& table, const Tally& part, const Tally& whole);
/// The heading of a count of load or store samples that a view always gives: none if put_share shows it.
std::string_view count_heading(std::string_view heading, const StreamChoice& streams);

/// What all the samples of a group share, given that they agree in `keys`: pid, command, rank, user and cgroup.
void put_process(Table& table, const Tables& tables, Id thread, const std::vector<Key>& keys);

/// Names the streams beside the table, and says in the notes what their samples mean.
void describe_streams(Report& report, const Profile& profile, const StreamChoice& choice);
/// Why a view is empty.
std::string no_samples_note(const Profile& profile, const Selection& selection);
/// How to get addresses, for a session whose samples have none.
std::string no_addresses_note(bool imported);

/// The losses and pauses that touch the selected time.
NamedTable gaps_table(const Profile& profile, const Selection& selection);
/// `L1 32 KiB, L2 1 MiB, ...`
std::string caches_text(const std::vector<Cache>& caches);
/// What --representative kept in full.
NamedTable windows_table(const Profile& profile);
NamedTable caches_table(const std::vector<Cache>& caches);

} // namespace memsample
