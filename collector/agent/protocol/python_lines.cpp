#include "protocol/python_lines.hpp"

namespace memsample::agent::python {

std::uint8_t LineTable::take_byte() {
    if (rest_.empty()) {
        return 0;
    }
    const std::uint8_t byte = rest_.front();
    rest_ = rest_.subspan(1);
    return byte;
}

/// Six bits a byte, the lowest first, with the sign in the lowest of all. A negative change wraps around.
std::uint32_t LineTable::take_line_change() {
    constexpr std::uint8_t goes_on = 64;
    std::uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 6) {
        const std::uint8_t byte = take_byte();
        value |= (byte & (goes_on - 1U)) << shift;
        if ((byte & goes_on) == 0) {
            break;
        }
    }
    return (value & 1) != 0 ? 0 - (value >> 1) : value >> 1;
}

/// In 3.10, an entry is a length in bytes and a signed change of line.
LineRun LineTable::next_pair() {
    constexpr std::int8_t no_line = -128;
    end_ += take_byte();
    const auto change = static_cast<std::int8_t>(take_byte());
    if (change == no_line) {
        return {end_, 0};
    }
    line_ += static_cast<std::uint32_t>(change);
    return {end_, line_};
}

/// Later, an entry's first byte has the highest bit set, its form in the next four, and its length in the last three.
LineRun LineTable::next_location() {
    constexpr unsigned same_line = 10;
    constexpr unsigned two_lines_on = 12;
    constexpr unsigned no_line = 15;
    constexpr std::uint8_t starts_entry = 128;
    const std::uint8_t head = take_byte();
    const unsigned form = head >> 3 & 15U;
    end_ += 2 * ((head & 7U) + 1);
    if (form > same_line && form != no_line) {
        line_ += form <= two_lines_on ? form - same_line : take_line_change();
    }
    // The rest is columns.
    while (!rest_.empty() && (rest_.front() & starts_entry) == 0) {
        take_byte();
    }
    return {end_, form == no_line ? 0 : line_};
}

std::uint32_t LineTable::find(std::uint32_t offset) {
    while (!has_ended()) {
        if (const LineRun run = next(); offset < run.end) {
            return run.line;
        }
    }
    return 0;
}

} // namespace memsample::agent::python
