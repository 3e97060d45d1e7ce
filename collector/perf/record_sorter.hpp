#pragma once

#include "support/bytes.hpp"

#include <functional>

namespace memsample {

/// Merges the records of several CPUs by time. Records with equal times keep their order.
class RecordSorter {
public:
    void add(std::uint64_t time, ByteSpan record);
    /// Hands over, oldest first, the records up to and including `horizon`.
    void release(std::uint64_t horizon, const std::function<void(std::uint64_t time, ByteSpan record)>& consume);

    std::size_t held_bytes() const { return bytes_.size() + entries_.size() * sizeof(Entry); }
    /// The time by which half of what is held has happened.
    std::uint64_t median_time() const;

private:
    struct Entry {
        std::uint64_t time;
        std::uint64_t offset : 48;
        std::uint64_t size : 16;
    };

    Bytes bytes_;
    std::vector<Entry> entries_;
};

} // namespace memsample
