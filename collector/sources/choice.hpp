#pragma once

#include "sources/plan.hpp"

namespace memsample {

/// Best first.
std::vector<Source> recordable_sources();

/// Throws Unavailable, with the cause, if the source doesn't work here.
SourcePlan plan_source(Source source, const Host& host, const SamplingOptions& options);

struct SourceChoice {
    SourcePlan plan;
    std::string explanation; ///< one line: which source, at what rate, and why no better one
};

/// The source that the options force, or else the best that works.
SourceChoice choose_source(const Host& host, const SamplingOptions& options);

} // namespace memsample
