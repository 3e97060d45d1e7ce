#pragma once

#include "support/error.hpp"

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace memsample {

static_assert(std::endian::native == std::endian::little, "values are copied to and from little-endian files");

using Bytes = std::vector<std::uint8_t>;
using ByteSpan = std::span<const std::uint8_t>;

inline std::string_view as_text(ByteSpan bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline ByteSpan as_bytes(std::string_view text) {
    return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

inline void append_bytes(Bytes& out, ByteSpan bytes) {
    out.insert(out.end(), bytes.begin(), bytes.end());
}

template <class T> void append_value(Bytes& out, const T& value) {
    out.resize(out.size() + sizeof value);
    std::memcpy(out.data() + out.size() - sizeof value, &value, sizeof value);
}

/// From a place that need not be aligned.
template <class T> T value_at(const std::uint8_t* place) {
    T value;
    std::memcpy(&value, place, sizeof value);
    return value;
}

inline void append_varint(Bytes& out, std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) {
        out.push_back(static_cast<std::uint8_t>(value | 0x80));
    }
    out.push_back(static_cast<std::uint8_t>(value));
}

/// Maps small differences of either sign to small numbers.
constexpr std::uint64_t zigzag(std::uint64_t difference) {
    return difference << 1 ^ (0 - (difference >> 63));
}

constexpr std::uint64_t unzigzag(std::uint64_t coded) {
    return coded >> 1 ^ (0 - (coded & 1));
}

/// The one way to read untrusted bytes. A short read throws FormatError, naming the field.
class ByteReader {
public:
    explicit ByteReader(ByteSpan bytes) : rest_(bytes) {}

    bool empty() const { return rest_.empty(); }
    ByteSpan rest() const { return rest_; }

    ByteSpan take(std::uint64_t size, const char* field) {
        if (size > rest_.size()) {
            fall_short(size, field);
        }
        const ByteSpan taken = rest_.first(size);
        rest_ = rest_.subspan(size);
        return taken;
    }

    ByteSpan take_array(std::uint64_t count, std::size_t item_size, const char* field) {
        if (count > rest_.size() / item_size) {
            throw FormatError("{} has {} entries, but {} bytes are left", field, count, rest_.size());
        }
        return take(count * item_size, field);
    }

    template <class T> T read(const char* field) { return value_at<T>(take(sizeof(T), field).data()); }

    std::uint32_t u32(const char* field) { return read<std::uint32_t>(field); }
    std::uint64_t u64(const char* field) { return read<std::uint64_t>(field); }

    std::uint64_t varint(const char* field) {
        std::uint64_t value = 0;
        for (unsigned shift = 0; shift < 64; shift += 7) {
            const auto byte = read<std::uint8_t>(field);
            value |= std::uint64_t{byte & 0x7fU} << shift;
            if (byte < 0x80) {
                return value;
            }
        }
        throw FormatError("{} is longer than 64 bits", field);
    }

    /// Text in a field of `size` bytes that is padded with NULs.
    std::string padded_text(std::uint64_t size, const char* field) {
        const std::string_view text = as_text(take(size, field));
        return std::string(text.substr(0, text.find('\0')));
    }

private:
    /// It stands apart, so that the reads are short enough to be inlined.
    [[noreturn, gnu::noinline]] void fall_short(std::uint64_t size, const char* field) const {
        throw FormatError("{} needs {} bytes, but {} are left", field, size, rest_.size());
    }

    ByteSpan rest_;
};

} // namespace memsample
