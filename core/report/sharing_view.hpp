#pragma once

#include "report/views.hpp"

namespace memsample {

/// The contended lines that the selected object has a part in, with all their users. The sharing view sees only the
/// selected samples, and so misses a line that the object shares with a neighbour.
Report sharing_around_object_view(const Profile& profile, const Query& query, const Job& job);

} // namespace memsample
