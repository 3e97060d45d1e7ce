#pragma once

#include "report/views.hpp"

namespace memsample {

/// Every instruction of the machine function that holds `site`, with its share of `breakdown`. With no site, those of
/// the heaviest functions. `list_code` may be empty.
Report assembly_report(const Profile& profile, const Breakdown& breakdown, Id site, const CodeLister& list_code,
                       const Job& job);

/// For people, a column of zeros would hide the few instructions with samples.
void blank_unsampled_rows(Table& table);

} // namespace memsample
