#pragma once

// Columns and notes that several views share.

#include "analysis/breakdown.hpp"
#include "report/table.hpp"

namespace memsample {

/// share, share_low, share_high, amount and samples.
void put_share(Table& table, const Tally& part, const Tally& whole, Unit unit);
/// A weight in its stream's unit; time is given in seconds.
void put_amount(Table& table, double weight, Unit unit);
/// mean_latency and latency_share.
void put_latency(Table& table, const Tally& part, const Tally& whole);
/// Latency, and the shares of memory levels. Unknown unless the hardware gave them.
void put_outcomes(Table& table, const Tally& part, const Tally& whole);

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
NamedTable caches_table(const std::vector<Cache>& caches);

} // namespace memsample
