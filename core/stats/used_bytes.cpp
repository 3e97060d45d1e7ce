#include "stats/used_bytes.hpp"

#include <algorithm>

namespace memsample {
namespace {

/// This many size an instruction's data, and more would only slow a report down.
constexpr std::size_t most_of_a_site = 1 << 15;
/// An instruction is sized alone if it has one in so many of the samples.
constexpr std::uint64_t busy_one_in = 4;

std::optional<Footprint::Resolved> size_of(const std::vector<std::uint64_t>& addresses) {
    Footprint footprint;
    for (const std::uint64_t address : addresses) {
        footprint.add(address);
    }
    return footprint.resolve();
}

} // namespace

void UsedBytes::add(std::uint64_t site, std::span<const std::uint64_t> addresses) {
    // Few instructions are busy, so only those that are on their way to it keep their addresses. One that gets there
    // has most of its samples still to come when it starts to keep them.
    constexpr std::uint64_t kept_of_all = 4096;
    constexpr std::uint64_t on_its_way_one_in = 4 * busy_one_in;
    OfSite& own = by_site_[site];
    for (const std::uint64_t address : addresses) {
        ++samples_;
        all_.add(address);
        ++own.with_address;
        const bool may_be_busy = samples_ <= kept_of_all || own.with_address * on_its_way_one_in >= samples_;
        if (may_be_busy && own.addresses.size() < most_of_a_site) {
            own.addresses.push_back(address);
        }
    }
}

void UsedBytes::merge(const UsedBytes& other) {
    samples_ += other.samples_;
    all_.merge(other.all_);
    for (const auto& [site, more] : other.by_site_) {
        OfSite& own = by_site_[site];
        own.with_address += more.with_address;
        own.without += more.without;
        const std::size_t taken = std::min(more.addresses.size(), most_of_a_site - own.addresses.size());
        std::copy_n(more.addresses.begin(), taken, std::back_inserter(own.addresses));
    }
}

void UsedBytes::add_object_only(std::uint64_t site) {
    ++samples_;
    ++by_site_[site].without;
}

std::uint64_t UsedBytes::blind_samples() const {
    std::uint64_t blind = 0;
    for (const auto& [site, own] : by_site_) {
        blind += own.without > own.with_address ? own.without : 0;
    }
    return blind;
}

std::optional<Footprint::Resolved> UsedBytes::resolve(std::uint64_t object_bytes) const {
    const std::optional<Footprint::Resolved> pooled = all_.resolve();
    if (!pooled) {
        return std::nullopt;
    }
    Footprint::Resolved largest = *pooled;
    for (const auto& [site, own] : by_site_) {
        const auto alone = own.with_address * busy_one_in >= samples_ ? size_of(own.addresses) : std::nullopt;
        // Only a part that is surely larger than the whole refutes it.
        if (alone && alone->low > pooled->high && alone->bytes > largest.bytes) {
            largest = *alone;
        }
    }
    if (!are_too_many(blind_samples(), samples_)) {
        return largest;
    }
    // Where the addresses already cover most of the object, the other samples can add little.
    largest.high = std::max(largest.high, object_bytes);
    return object_bytes != 0 && largest.bytes >= object_bytes - object_bytes / 4 ? std::optional(largest)
                                                                                 : std::nullopt;
}

std::optional<std::uint64_t> UsedBytes::estimate(std::uint64_t object_bytes) const {
    const std::optional<Footprint::Resolved> resolved = resolve(object_bytes);
    return resolved ? std::optional(resolved->bytes) : std::nullopt;
}

} // namespace memsample
