#pragma once

#include "support/bytes.hpp"

namespace memsample {

/// An address that no link foresaw.
struct Literal {
    std::uint64_t address;
    std::uint64_t step; ///< from its site's last address
};

/// Writes one site's literals, of which there is at least one, in the code that suits them. Adds their entry to
/// `directory`, and returns their first bytes and their rests, which last until this thread's next call.
std::array<ByteSpan, 2> encode_literals(std::span<const Literal> literals, Bytes& directory);

} // namespace memsample
