#pragma once

#include "convert/converter.hpp"
#include "tracing/record_runs.hpp"
#include "tracing/trace_filter.hpp"

namespace memsample {

/// Tells which accesses touch the variables that were chosen for a trace.
class ChosenData {
public:
    /// Both must outlive it.
    ChosenData(Converter& converter, const RangesByFile& ranges) : converter_(converter), ranges_(ranges) {}

    /// Before each piece of records. It forgets the mappings that it knew.
    void turn_to(std::uint32_t pid, std::uint64_t time);
    bool holds(const Touch& touch);

private:
    struct KnownMapping {
        Extent range;
        std::uint64_t base = 0;
        const std::vector<Extent>* chosen = nullptr; ///< as distances from the base
    };

    KnownMapping look_up(std::uint64_t address);

    Converter& converter_;
    const RangesByFile& ranges_;
    std::uint32_t pid_ = 0;
    std::uint64_t time_ = 0;
    /// By operand, as most keep to one mapping. The latest lookups serve for those that don't.
    std::array<KnownMapping, 512> known_;
    std::array<KnownMapping, 16> latest_;
    std::size_t lookups_ = 0;
};

} // namespace memsample
