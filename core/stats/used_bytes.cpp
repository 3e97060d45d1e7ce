#include "stats/used_bytes.hpp"

#include "support/units.hpp"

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
    shrinkage_ = std::max(shrinkage_, other.shrinkage_);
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

UsedSize UsedBytes::size(std::uint64_t object_bytes, const StreamTraits& traits) const {
    UsedSize used = shrunk_size((object_bytes + shrinkage_ - 1) / shrinkage_, traits);
    const auto restore = [&](std::uint64_t& bytes) {
        bytes = std::min(bytes * shrinkage_, object_bytes != 0 ? object_bytes : UINT64_MAX);
    };
    if (shrinkage_ > 1) {
        std::ranges::for_each(std::array{&used.low, &used.high, &used.seen_bytes, &used.typical_bytes},
                              [&](std::uint64_t* bytes) { restore(*bytes); });
        used.granule *= shrinkage_;
        if (used.bytes) {
            restore(*used.bytes);
        }
    }
    return used;
}

UsedSize UsedBytes::shrunk_size(std::uint64_t object_bytes, const StreamTraits& traits) const {
    const auto within_object = [&](std::uint64_t bytes) {
        return object_bytes != 0 ? std::min(bytes, object_bytes) : bytes;
    };
    const std::optional<Footprint::Resolved> resolved = resolve(object_bytes);
    UsedSize used{.high = object_bytes};
    const bool is_by_lines = resolved && resolved->granule == line_bytes;
    used.low = within_object(is_by_lines ? resolved->low : all_.least_in_pages());
    if (!resolved) {
        return used;
    }
    used.seen_bytes = within_object(resolved->seen_bytes);
    used.typical_bytes = within_object(resolved->bytes);
    used.typical_line_bytes = traits.has_distances ? 0 : all_.typical_in_lines();
    // A burst or a window sees one stretch closely, and the repeats within it say nothing of what lies between them.
    const bool sees_stretches = traits.has_distances && !traits.is_complete;
    const bool covers_object = object_bytes != 0 && resolved->bytes >= object_bytes - object_bytes / 4 &&
                               resolved->granule <= object_bytes / 4;
    const bool is_sound =
        traits.is_complete || covers_object ||
        (!resolved->has_thin_part && (!sees_stretches || (is_by_lines && 2 * resolved->bytes >= all_.span())));
    if (is_sound) {
        used.bytes = std::max(used.typical_bytes, used.low);
        used.granule = resolved->granule;
    }
    if (traits.is_complete && !traits.makes_up_addresses) {
        used.high = std::max(within_object(resolved->high), used.low);
    }
    return used;
}

UsedSize larger_of(const UsedSize& one, const UsedSize& other) {
    UsedSize larger = one.bytes >= other.bytes ? one : other;
    larger.low = std::max(one.low, other.low);
    larger.high = one.high != 0 && other.high != 0 ? std::max(one.high, other.high) : 0;
    larger.typical_bytes = std::max(one.typical_bytes, other.typical_bytes);
    larger.typical_line_bytes = std::max(one.typical_line_bytes, other.typical_line_bytes);
    // An estimate that the other's samples refute is of no use.
    if (larger.bytes && 2 * *larger.bytes < std::max(larger.low, larger.typical_bytes)) {
        larger.bytes.reset();
    } else if (larger.bytes) {
        larger.bytes = std::max(*larger.bytes, larger.low);
    }
    return larger;
}

} // namespace memsample
