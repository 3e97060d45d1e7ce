#pragma once

// A chunk of a trace: one thread's accesses, in order.

#include "model/records.hpp"
#include "model/sample.hpp"
#include "store/format.hpp"

#include <map>
#include <unordered_map>

namespace memsample {

class AccessChunkBuilder {
public:
    AccessChunkBuilder(Id stream, Id thread) : stream_(stream), thread_(thread) {}

    std::size_t rows() const { return rows_; }
    /// The site's number within this chunk.
    std::uint32_t number_of(Id site, std::uint64_t code_base);
    /// Says which region the addresses from `start` to `end` lie in. False if the chunk has another one there.
    bool add_window(std::uint64_t start, std::uint64_t end, Id region);
    /// The next row's time. The rows between two marks are evenly spaced.
    void mark_time(std::uint64_t time);
    /// Makes room for so many more calls of `add`.
    void reserve(std::size_t rows);

    void add(std::uint32_t number, std::uint64_t address) {
        std::uint64_t& last_address = sites_[number].last_address;
        order_end_ = put(order_end_, std::uint64_t{number} - last_number_ - 1);
        steps_end_ = put(steps_end_, address - last_address);
        last_number_ = number;
        last_address = address;
        ++rows_;
    }

    /// Gives the chunk, which needs a row and a mark, and starts an empty one.
    Bytes take(ChunkEntry& entry);

private:
    struct ChunkSite {
        Id site;
        std::uint64_t code_base;
        std::uint64_t last_address = 0;
    };
    struct Window {
        std::uint64_t end;
        Id region;
    };

    static std::uint8_t* put(std::uint8_t* out, std::uint64_t difference) {
        std::uint64_t value = zigzag(difference);
        for (; value >= 0x80; value >>= 7) {
            *out++ = static_cast<std::uint8_t>(value | 0x80);
        }
        *out = static_cast<std::uint8_t>(value);
        return out + 1;
    }

    Id stream_;
    Id thread_;
    std::size_t rows_ = 0;
    std::vector<ChunkSite> sites_;
    std::unordered_multimap<Id, std::uint32_t> numbers_;
    std::map<std::uint64_t, Window> windows_; ///< by start
    std::vector<std::pair<std::size_t, std::uint64_t>> marks_;
    Bytes order_;
    Bytes steps_;
    std::uint8_t* order_end_ = nullptr;
    std::uint8_t* steps_end_ = nullptr;
    std::uint32_t last_number_ = 0;
};

/// Fills at least `fields`, as a chunk of samples would. Throws FormatError.
void decode_accesses(ByteSpan payload, std::size_t rows, FieldSet fields, SampleColumns& columns);

} // namespace memsample
