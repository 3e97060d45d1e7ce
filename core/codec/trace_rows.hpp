#pragma once

#include "codec/trace_encoder.hpp"
#include "model/sample.hpp"

namespace memsample {

struct SiteAccess {
    std::uint16_t size = 0;
    SiteRole role = SiteRole::none;
};
/// By site id.
using SiteAccesses = std::vector<SiteAccess>;

/// One chunk of a trace, expanded, for the recorder to study or to cut down.
struct TraceRows {
    TraceHead head;
    std::vector<std::uint32_t> numbers;
    Column addresses;

    explicit TraceRows(const Chunk& chunk);
    std::size_t size() const { return numbers.size(); }
    /// Of the sites' accesses, by number.
    std::vector<std::uint16_t> sizes(const SiteAccesses& sites) const;
    /// Of the rows from `begin` up to `end`.
    std::vector<Id> regions(std::size_t begin, std::size_t end) const;

    /// An encoder that has taken the rows from `begin` up to `end`. The sites whose numbers are `hidden` lose
    /// their addresses.
    TraceEncoder excerpt(std::size_t begin, std::size_t end, const std::vector<char>& hidden = {}) const;
};

} // namespace memsample
