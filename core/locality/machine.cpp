#include "locality/machine.hpp"

#include "support/page_size.hpp"

#include <cmath>

namespace memsample {
namespace {

// The model searches a set way by way, and keeps 8 bytes for each line.
constexpr std::uint64_t most_ways = 1024;
constexpr std::uint64_t largest_with_sets = 4096 * mib;

} // namespace

std::string ChosenCache::describe() const {
    return format_size(bytes) + (has_sets() ? fmt::format(", {}-way", ways) : ", fully associative");
}

ChosenCache parse_cache(std::string_view text) {
    const std::size_t colon = text.find(':');
    ChosenCache chosen{parse_size(text.substr(0, colon))};
    if (chosen.bytes < line_bytes) {
        throw Error("it must hold at least a line of {} bytes; try 32K", line_bytes);
    }
    if (colon != std::string_view::npos) {
        const std::string ways = lower_case(trim(text.substr(colon + 1)));
        const std::uint64_t number = to_number(ways).value_or(0);
        if (ways != "full" && (number == 0 || number > most_ways)) {
            throw Error("its ways must be from 1 to {}, or full, as in 32K:8 or 1M:full", most_ways);
        }
        chosen.ways = ways == "full" ? ChosenCache::fully_associative : static_cast<std::uint32_t>(number);
    }
    if (chosen.bytes > largest_with_sets && chosen.ways != ChosenCache::fully_associative) {
        throw Error("sets are modelled up to {}; a larger cache needs SIZE:full", format_size(largest_with_sets));
    }
    return chosen;
}

ChosenCache with_ways_of_nearest(ChosenCache chosen, const std::vector<Cache>& caches) {
    if (chosen.ways == 0 && has_known_sets(caches)) {
        const auto distance = [&](const Cache& cache) { return std::abs(std::log(ratio(cache.size, chosen.bytes))); };
        chosen.ways = std::ranges::min(caches, {}, distance).ways;
    }
    chosen.ways = chosen.ways != 0 ? chosen.ways : ChosenCache::usual_ways;
    return chosen;
}

bool has_known_sets(const std::vector<Cache>& caches) {
    constexpr std::uint64_t largest_l1 = mib;
    const auto is_sound = [](const Cache& cache) {
        return cache.ways != 0 && cache.ways <= most_ways && cache.size >= line_bytes &&
               cache.size <= largest_with_sets;
    };
    return caches.size() >= 2 && caches[0].level == 1 && caches[0].size <= largest_l1 && caches[1].level == 2 &&
           std::ranges::is_sorted(caches, {}, &Cache::size) && std::ranges::all_of(caches, is_sound);
}

Cache cache_at(const std::vector<Cache>& caches, std::uint32_t level) {
    static constexpr std::array<Cache, 3> typical{
        {{1, 32 * kib, line_bytes, 8}, {2, mib, line_bytes, 16}, {3, 32 * mib, line_bytes, 16}}};
    const auto found = std::ranges::find(caches, level, &Cache::level);
    Cache cache = found != caches.end() && found->size >= kib ? *found : typical.at(level - 1);
    cache.ways = cache.ways != 0 ? cache.ways : typical.at(level - 1).ways;
    return cache;
}

Tlb tlb_at(const std::vector<Tlb>& tlbs, std::uint32_t level, bool of_huge_pages) {
    constexpr std::uint32_t most_entries = 1 << 16;
    const std::uint64_t page_bytes = of_huge_pages ? huge_page_bytes : smallest_page_bytes;
    for (const Tlb& tlb : tlbs) {
        if (tlb.level == level && tlb.page_bytes == page_bytes && tlb.entries - 1 < most_entries &&
            tlb.ways - 1 < most_ways) {
            return tlb;
        }
    }
    return level == 1 ? Tlb{1, page_bytes, of_huge_pages ? 32U : 64U, 4} : Tlb{2, page_bytes, 2048, 8};
}

} // namespace memsample
