#pragma once

#include "analysis/breakdown.hpp"
#include "analysis/summary.hpp"

namespace memsample {

/// Something that the user should know first, in plain words with its evidence.
struct Finding {
    std::string kind;
    std::string text;
};

/// What the samples missed, and why.
std::vector<Finding> blind_spots(const Profile& profile, const Summary& summary);
/// Where the weight is. `breakdown` needs the object key. Says nothing on too few samples.
std::vector<Finding> hot_spots(const Profile& profile, const Breakdown& breakdown);

/// Why a finished recording may hold no samples at all.
std::string why_no_samples(const Ending& ending, bool paused);
std::string untraced_text(const Untraced& untraced);

} // namespace memsample
