#pragma once

#include "support/bytes.hpp"
#include "trace/address_links.hpp"

namespace memsample {

/// Turns addresses into one stream of surprises for each site.
class AddressEncoder {
public:
    /// Makes the next site number usable.
    void add_site();

    void add(std::uint32_t number, std::uint64_t address) {
        Expectation& site = expectations_[number];
        if (address == last_[site.link.source] + site.link.offset) [[likely]] {
            ++site.hits;
        } else {
            add_surprise(number, address);
        }
        last_[0] = last_[number + 1] = address;
        neighbours_[zone_of(address)] = number + 1;
        latest_ = latest_ << source_bits | (number + 1);
    }

    std::size_t bytes_held() const { return bytes_held_; }
    /// The directory of the streams, and then the streams, in parts that are best compressed apart.
    std::vector<Bytes> finish() const;

private:
    static constexpr unsigned source_bits = 21;
    static constexpr std::size_t zone_count = 1024;
    static constexpr std::size_t candidate_count = 5;

    struct Expectation {
        Link link;
        std::uint32_t hits = 0;
    };
    struct Literal {
        std::uint64_t address;
        std::uint64_t step;
    };
    struct Surprises {
        SpareLinks spares;
        std::array<Link, candidate_count> candidates{}; ///< links that would have foreseen the last literal
        bool is_new = true;
        std::int32_t trust = 0; ///< in a link to a neighbour that has been seen only once
        bool tries_neighbour = false;
        Bytes events;
        std::vector<Literal> literals;
    };

    static std::size_t zone_of(std::uint64_t address) { return (address >> 7 ^ address >> 17) % zone_count; }
    void add_surprise(std::uint32_t number, std::uint64_t address);
    static void write_literals(std::span<const Literal> literals, Bytes& directory, std::array<Bytes, 2>& out);

    std::vector<Expectation> expectations_;
    std::vector<Surprises> surprises_;
    std::vector<std::uint64_t> last_{0};                                             ///< by source
    std::vector<std::uint32_t> neighbours_ = std::vector<std::uint32_t>(zone_count); ///< the last source in each zone
    std::uint64_t latest_ = 0;                                                       ///< the last three sources
    std::size_t bytes_held_ = 0;
};

} // namespace memsample
