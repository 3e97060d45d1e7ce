#pragma once

#include "analysis/findings.hpp"
#include "analysis/sharing.hpp"

namespace memsample {

enum class Answer : std::uint8_t { unknown, no, yes };
template <> struct EnumNames<Answer> { static constexpr std::array names{"unknown", "no", "yes"}; };

struct Diagnosis {
    Answer is_memory_bound = Answer::unknown;
    std::string evidence;
    std::vector<Finding> findings; ///< the weightiest first; none on too few samples
};

/// `breakdown` needs the object key.
Diagnosis diagnose(const Profile& profile, const Breakdown& breakdown, const Sharing& sharing);

} // namespace memsample
