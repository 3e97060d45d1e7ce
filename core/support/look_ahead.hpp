#pragma once

#include <array>
#include <cstddef>

namespace memsample {

/// Calls `visit(index, values[index])` from `first` up to `end`, but loads several values before it visits any. That is
/// for a visit that stores to a place which the value decides. Where the processor lets no load pass a store whose
/// address is unknown, as in many virtual machines, a plain loop would wait for each value in turn.
template <class Value, class Visit>
[[gnu::always_inline]] inline void for_each_ahead(const Value* values, std::size_t first, std::size_t end,
                                                  Visit visit) {
    constexpr std::size_t at_once = 4;
    for (; first + at_once <= end; first += at_once) {
        const std::array<Value, at_once> loaded{values[first], values[first + 1], values[first + 2], values[first + 3]};
#pragma GCC unroll 4
        for (std::size_t offset = 0; offset < at_once; ++offset) {
            visit(first + offset, loaded[offset]);
        }
    }
    for (; first < end; ++first) {
        visit(first, values[first]);
    }
}

} // namespace memsample
