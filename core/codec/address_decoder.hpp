#pragma once

#include "codec/address_links.hpp"
#include "support/bytes.hpp"

namespace memsample {

/// Gives back what an AddressEncoder took. Anything can throw FormatError.
class AddressDecoder {
public:
    AddressDecoder() = default;
    /// The bytes must outlive it.
    AddressDecoder(ByteReader reader, std::size_t sites);

    /// Writes the numbers and the addresses of so many passes through a path, whose numbers must rise.
    void decode(std::span<const std::uint32_t> path, std::size_t passes, std::uint32_t* numbers, std::uint64_t* out);

private:
    struct Expectation {
        Link link;
        std::uint64_t hits = 0; ///< before the next surprise
    };
    struct Surprises {
        SpareLinks spares;
        ByteReader events{{}};
        std::array<ByteReader, 2> literals{ByteReader({}), ByteReader({})};
        std::uint8_t next_kind = 0;
        LiteralCode code = LiteralCode::steps;
        std::uint8_t shift = 0;
        std::uint64_t lowest = 0;
        std::vector<std::uint64_t> recent;
    };

    void read_event(std::uint32_t number);
    std::uint64_t read_surprise(std::uint32_t number);
    std::uint64_t read_literal(std::uint32_t number);
    /// Goes on from the two passes before `out` for as long as every site keeps its step, and says for how many.
    std::size_t extend(std::span<const std::uint32_t> path, std::size_t passes, std::uint64_t* out);

    std::vector<Expectation> expectations_;
    std::vector<Surprises> surprises_;
    std::vector<std::uint64_t> last_;  ///< by source
    std::vector<std::uint64_t> steps_; ///< by source; all 0 between calls of `extend`
    std::uint64_t surprise_count_ = 0;
};

} // namespace memsample
