#include "advice/regular_misses.hpp"

#include "locality/machine.hpp"
#include "support/page_size.hpp"

namespace memsample {
namespace {

/// What a cache of `room` misses of `amount` that is gone through in a cycle. Other data takes a part of the room.
double cyclic_misses(double amount, double room) {
    return std::clamp((ratio(amount, room) - 0.75) / 0.5, 0.0, 1.0);
}

double random_misses(double amount, double room) {
    return std::max(1 - ratio(room, amount), 0.0) * (amount > 0 ? 1 : 0);
}

} // namespace

RegularMisses::RegularMisses(const Tables& tables)
    : tables_(tables), l1_(cache_at(tables.caches, 1)), l2_(cache_at(tables.caches, 2)) {}

double RegularMisses::tlb_reach(bool has_huge_pages) const {
    const Tlb tlb = tlb_at(tables_.tlbs, 2, has_huge_pages);
    return static_cast<double>(tlb.entries * tlb.page_bytes);
}

void RegularMisses::add_tlb_misses(MissRates& rates, double pages, double of_accesses, bool has_huge_pages,
                                   bool is_cyclic) const {
    const auto misses = is_cyclic ? cyclic_misses : random_misses;
    rates.first_tlb = of_accesses * misses(pages, tlb_at(tables_.tlbs, 1, has_huge_pages).entries);
    rates.page_walks = of_accesses * misses(pages, tlb_at(tables_.tlbs, 2, has_huge_pages).entries);
}

MissRates RegularMisses::of_stream(double stride, double footprint) const {
    const double lines = stride / line_bytes;
    return {.l1 = lines * cyclic_misses(footprint, static_cast<double>(l1_.size)),
            .l2 = lines * cyclic_misses(footprint, static_cast<double>(l2_.size)),
            .prefetched = 1};
}

MissRates RegularMisses::of_scatter(double footprint, bool has_huge_pages) const {
    MissRates rates{.l1 = random_misses(footprint, static_cast<double>(l1_.size)),
                    .l2 = random_misses(footprint, static_cast<double>(l2_.size))};
    add_tlb_misses(rates, ratio(footprint, has_huge_pages ? huge_page_bytes : smallest_page_bytes), 1, has_huge_pages,
                   false);
    return rates;
}

double RegularMisses::overflow(const Cache& cache, const Walk& walk) {
    const std::uint64_t lines = cache.size / line_bytes;
    if (walk.elements > 2 * lines || walk.elements == 0) {
        return walk.elements != 0 ? 1 : 0;
    }
    // Only the bits within a page are sure to reach the set. The others spread a place's lines over its sets.
    const std::uint64_t page_lines = (walk.has_huge_pages ? huge_page_bytes : smallest_page_bytes) / line_bytes;
    std::vector<std::uint32_t> by_place(std::clamp<std::uint64_t>(lines / cache.ways, 1, page_lines));
    const std::uint64_t counted = std::min<std::uint64_t>(walk.elements, 1 << 16);
    for (std::uint64_t element = 0; element < counted; ++element) {
        ++by_place[element * std::max(walk.stride, line_bytes) / line_bytes % by_place.size()];
    }
    double missed = 0;
    for (const std::uint32_t count : by_place) {
        missed += count * cyclic_misses(count * ratio(walk.elements, counted), ratio(lines, by_place.size()));
    }
    return ratio(missed, counted);
}

MissRates RegularMisses::of_walk(const Walk& walk) const {
    const double lines_an_access = std::min(ratio(walk.stride, line_bytes), 1.0);
    Walk of_lines = walk;
    of_lines.elements = static_cast<std::uint64_t>(static_cast<double>(walk.elements) * lines_an_access);
    const auto at = [&](const Cache& cache, double& conflicts) {
        const double missed = overflow(cache, of_lines);
        conflicts = lines_an_access * std::max(missed - cyclic_misses(static_cast<double>(of_lines.elements),
                                                                      ratio(cache.size, line_bytes)),
                                               0.0);
        const double moving_on = walk.drift * cyclic_misses(walk.footprint, static_cast<double>(cache.size));
        return lines_an_access * (missed + (1 - missed) * moving_on);
    };
    MissRates rates{.prefetched = walk.stride <= smallest_page_bytes / 2 ? 1.0 : 0.0};
    rates.l1 = at(l1_, rates.l1_conflicts);
    rates.l2 = std::min(at(l2_, rates.l2_conflicts), rates.l1);
    const double pages_an_access =
        std::min(ratio(walk.stride, walk.has_huge_pages ? huge_page_bytes : smallest_page_bytes), 1.0);
    add_tlb_misses(rates, static_cast<double>(walk.elements) * pages_an_access, pages_an_access, walk.has_huge_pages,
                   true);
    return rates;
}

} // namespace memsample
