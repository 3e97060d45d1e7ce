#pragma once

#include "convert/converter.hpp"
#include "represent/representation.hpp"
#include "tracing/trace_outlet.hpp"

namespace memsample {

/// Follows a run beside its agents, and stores only some windows of it.
class Director : public TraceOutlet {
public:
    /// It acts on each chunk as that comes.
    bool may_lag() const final { return false; }

    /// Returns whether the sample lies in a window of samples, and must be kept.
    virtual bool take_sample(const Sample& sample, const SampleOrigin& origin) = 0;
    /// All before `time` has come. At the end of the run, that is UINT64_MAX.
    virtual void advance(std::uint64_t time) = 0;
    virtual Representation finish() = 0;
    /// How long the file may wait for its next flush, after it has waited `last` for this one.
    virtual std::uint64_t next_flush_interval(std::uint64_t last) const { return last; }
};

} // namespace memsample
