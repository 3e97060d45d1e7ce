#pragma once

#include "codec/trace_head.hpp"

#include <unordered_map>

namespace memsample {

struct Iterations {
    std::vector<std::uint64_t> starts; ///< rows; the last one only ends an iteration
    std::uint64_t usual_rows = 0;

    std::size_t count() const { return starts.empty() ? 0 : starts.size() - 1; }
    bool is_usual(std::size_t index) const;
};

/// Finds the period of one thread's trace, by when each site comes back to its first address.
class IterationFinder {
public:
    /// Takes the rows of the thread's chunks in order.
    void add(std::span<const TraceSite> sites, std::span<const std::uint32_t> numbers,
             std::span<const std::uint64_t> addresses);
    /// The longest period that a fair part of the accesses keeps to; no starts if there is none.
    Iterations find() const;

private:
    struct SiteReturns {
        std::uint64_t anchor = 0;
        std::uint64_t accesses = 0;
        std::uint64_t matches = 0;
        std::uint64_t last_match = 0;
        std::vector<std::uint64_t> rows;
    };

    std::unordered_map<std::uint32_t, SiteReturns> sites_; ///< by id
    std::uint64_t rows_ = 0;
};

} // namespace memsample
