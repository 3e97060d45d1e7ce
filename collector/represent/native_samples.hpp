#pragma once

#include "convert/converter.hpp"

#include <deque>
#include <span>

namespace memsample {

/// A sample of the program while it was not traced.
struct NativeSample {
    std::uint64_t time = 0;
    std::uint64_t clock = 0;    ///< the native CPU time of all threads up to it
    std::uint64_t cpu_time = 0; ///< that it stands for
    std::uint64_t code = 0;     ///< see SampleOrigin
    std::uint64_t address = 0;  ///< 0 if unknown
    std::uint32_t tid = 0;
    bool is_access = false; ///< `code` is an instruction that a trace would hold
};

/// The samples that the probes are checked against and weighed by. A long run keeps an even share of them.
class NativeSamples {
public:
    /// In time order. It leaves out what was not the program's native work.
    void add(const Sample& sample, const SampleOrigin& origin);
    /// Fills in the clock.
    void add(NativeSample sample);
    /// The samples that fall on a watched instruction or byte are of the watchpoint's cost, not of the program's work.
    void ignore_watchpoint(std::uint64_t address);

    std::uint64_t clock() const { return clock_; }
    std::span<const NativeSample> all() const { return samples_; }
    /// Those whose clock is past `clock`.
    std::span<const NativeSample> since(std::uint64_t clock) const;

private:
    bool is_at_watchpoint(std::uint64_t pc, std::uint64_t address) const;
    void halve();

    std::vector<NativeSample> samples_;
    std::map<std::uint32_t, NativeSample> last_addressed_; ///< by tid
    std::map<std::uint32_t, std::uint64_t> last_times_;    ///< by tid
    std::deque<std::uint64_t> watchpoints_;                ///< the latest
    std::uint64_t clock_ = 0;
    std::uint64_t count_ = 0;
    std::uint64_t step_ = 1; ///< one sample in so many is kept
};

} // namespace memsample
