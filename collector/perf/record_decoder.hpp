#pragma once

#include "perf/records.hpp"

#include <linux/perf_event.h>

#include <unordered_map>

namespace memsample {

/// Decodes records for a set of events. Live recording and import both go through it.
class RecordDecoder {
public:
    /// Returns the event's index.
    std::size_t add_event(const perf_event_attr& attr);
    /// Records that carry `id` belong to that event.
    void add_id(std::uint64_t id, std::size_t event) { event_of_id_[id] = event; }
    const std::vector<perf_event_attr>& events() const { return events_; }
    std::optional<std::size_t> event_with_id(std::uint64_t id) const;

    /// `bytes` is one whole record. Throws FormatError if it is too short for its fields.
    PerfRecord decode(ByteSpan bytes) const;
    /// As decode(bytes).time, but cheaper. 0 if the record has no time.
    std::uint64_t time_of(ByteSpan bytes) const;

private:
    std::size_t event_of(const perf_event_header& header, ByteSpan body) const;

    std::vector<perf_event_attr> events_;
    std::unordered_map<std::uint64_t, std::size_t> event_of_id_;
};

/// Takes the next whole record off `bytes`; empty if there isn't one. Throws FormatError on an impossible size.
ByteSpan take_record(ByteSpan& bytes);

inline perf_event_header header_of(ByteSpan record) {
    return ByteReader(record).read<perf_event_header>("record header");
}

} // namespace memsample
