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

/// share, share_low, share_high, amount and samples.
void put_share(Table& table, const Tally& part, const Tally& whole, const StreamChoice& streams);
/// A weight in its stream's unit; time is given in seconds.
void put_amount(Table& table, double weight, Unit unit);
/// mean_latency and latency_share.
void put_latency(Table& table, const Tally& part, const Tally& whole);
/// Latency, and the shares of memory levels. Unknown unless the hardware gave them.
void put_outcomes(Table& table, const Tally& part, const Tally& whole);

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
