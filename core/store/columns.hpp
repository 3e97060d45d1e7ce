#pragma once

// A chunk's payload: numbered columns, each in the encoding that suits its values.

#include "model/sample.hpp"
#include "support/bytes.hpp"

#include <optional>
#include <string>

namespace memsample {

/// A lower-numbered column whose equal values mark the rows that resemble each other.
struct KeyColumn {
    std::uint32_t number;
    const Column* values;
};

/// Appends a column in whichever encoding looks smallest. A column of zeros takes no room.
void encode_column(std::uint32_t number, const Column& values, std::span<const KeyColumn> keys, Bytes& payload);
void encode_column(std::uint32_t number, const std::vector<std::string>& texts, Bytes& payload);

/// Decodes a payload's columns on demand. Absent columns are zeros or empty texts.
class ColumnReader {
public:
    /// Decoded integer columns land in `storage`, column n at index n - 1, so that buffers are reused.
    ColumnReader(ByteSpan payload, std::size_t rows, std::span<Column> storage);

    const Column& integers(std::uint32_t number);
    /// The value of all its rows, if it is stored as one.
    std::optional<std::uint64_t> constant(std::uint32_t number) const;
    std::vector<std::string> texts(std::uint32_t number) const;

private:
    struct Entry {
        ByteSpan body; ///< starts with the encoding; empty if the column is absent
        bool decoded = false;
    };

    std::size_t rows_;
    std::span<Column> storage_;
    std::vector<Entry> entries_;
};

} // namespace memsample
