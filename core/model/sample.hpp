#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

namespace memsample {

/// A sample's columns. A column's number in the file is its value plus one, so new ones go last.
enum class Field : std::uint8_t {
    stream,
    thread,
    time,
    cpu, ///< the CPU's number plus one; 0 if unknown
    site,
    code_base, ///< the instruction's address minus its site's offset
    region,
    address, ///< 0 if the sample has none
    anchor,  ///< in place of an address: the pointer that was indexed, which only names the object
    weight,
    call,     ///< the innermost caller
    latency,  ///< in cycles; 0 if unknown
    outcome,  ///< a packed Outcome
    distance, ///< a packed Distance
    burst,
    age,  ///< in a burst: accesses since the last touch of the line, or since the start, to within a sixteenth
    fate, ///< in a burst: a packed Fate
};
inline constexpr std::size_t field_count = static_cast<std::size_t>(Field::fate) + 1;

template <class T> struct PerField {
    std::array<T, field_count> values{};

    T& operator[](Field field) { return values[static_cast<std::size_t>(field)]; }
    const T& operator[](Field field) const { return values[static_cast<std::size_t>(field)]; }
};

using Sample = PerField<std::uint64_t>;
using Column = std::vector<std::uint64_t>;
using ColumnView = std::span<const std::uint64_t>;
using SampleColumns = PerField<Column>;

class FieldSet {
public:
    constexpr FieldSet(std::initializer_list<Field> fields = {}) {
        for (const Field field : fields) {
            bits_ |= 1U << static_cast<unsigned>(field);
        }
    }
    static constexpr FieldSet all() {
        FieldSet set;
        set.bits_ = (1U << field_count) - 1;
        return set;
    }
    constexpr bool has(Field field) const { return (bits_ >> static_cast<unsigned>(field) & 1) != 0; }
    constexpr bool operator==(const FieldSet&) const = default;
    constexpr FieldSet& operator|=(FieldSet other) {
        bits_ |= other.bits_;
        return *this;
    }

    template <class Visit> void for_each(Visit visit) const {
        for (std::size_t index = 0; index < field_count; ++index) {
            if (has(static_cast<Field>(index))) {
                visit(static_cast<Field>(index));
            }
        }
    }

private:
    std::uint32_t bits_ = 0;
};

} // namespace memsample
