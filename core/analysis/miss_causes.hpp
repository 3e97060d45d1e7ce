#pragma once

// Why the accesses of one line to one object miss the caches, and the usual remedy.

#include "analysis/access_traits.hpp"
#include "analysis/evidence.hpp"
#include "analysis/findings.hpp"

namespace memsample {

inline constexpr const char* links_remedy =
    "It follows links, one miss after another: lay the nodes out in the order of their use, or use an array.";

bool walks_a_column(const Evidence& evidence, const CodeMeasure& measure, const AccessTraits& traits,
                    const Group& pair);
/// Adds to the finding's text, and sets its remedy.
void explain_column(Finding& finding, const AccessTraits& traits);

/// Adds the cause of an access's misses to its finding, with the remedy.
void explain_misses(Finding& finding, const Evidence& evidence, const CodeMeasure& measure, const AccessTraits& traits,
                    const Group& pair);

} // namespace memsample
