#pragma once

// Decodes the table that gives a CPython code object's instructions their lines.

#include <cstdint>
#include <span>

namespace memsample::agent::python {

/// Instructions of one line, up to an offset in bytes.
struct LineRun {
    std::uint32_t end = 0;
    std::uint32_t line = 0; ///< 0 if they belong to none
};

class LineTable {
public:
    LineTable(std::span<const std::uint8_t> table, std::int32_t first_line, unsigned minor_version)
        : rest_(table), line_(static_cast<std::uint32_t>(first_line)), has_columns_(minor_version >= 11) {}

    bool has_ended() const { return rest_.empty(); }
    LineRun next() { return has_columns_ ? next_location() : next_pair(); }

    /// The line at an offset beyond the runs that were taken so far; 0 if there is none.
    std::uint32_t find(std::uint32_t offset);

private:
    std::uint8_t take_byte();
    std::uint32_t take_line_change();
    LineRun next_pair();
    LineRun next_location();

    std::span<const std::uint8_t> rest_;
    std::uint32_t end_ = 0;
    std::uint32_t line_;
    bool has_columns_;
};

} // namespace memsample::agent::python
