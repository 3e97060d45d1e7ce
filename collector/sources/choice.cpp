#include "sources/choice.hpp"

#include "sources/software.hpp"

namespace memsample {

SourcePlan plan_source(Source source, const Host& host, const SamplingOptions& options) {
    switch (source) {
    case Source::timer:
        return plan_timer(host, options);
    case Source::faults:
        return plan_faults(host, options);
    default:
        throw Unavailable("no PEBS or IBS");
    }
}

SourceChoice choose_source(const Host& host, const SamplingOptions& options) {
    SourcePlan plan = plan_source(options.source.value_or(Source::timer), host, options);
    return {plan, fmt::format("source {}, {}", name_of(plan.source), plan.rate)};
}

} // namespace memsample
