#include "analysis/access_traits.hpp"

#include "analysis/code_map.hpp"
#include "analysis/footprint.hpp"

#include <algorithm>

namespace memsample {
namespace {

constexpr std::uint64_t samples_for_a_ratio = 30;
/// A miss takes so much longer than a hit that a few make most of the time.
constexpr double often = 0.03;
constexpr double much_of_the_wait = 0.3;

std::string footprint_text(const std::vector<Cache>& caches, std::uint64_t footprint) {
    const auto passed =
        std::find_if(caches.rbegin(), caches.rend(), [&](const Cache& cache) { return cache.size < footprint; });
    const std::string amount = fmt::format(" An estimated {} of it is in use", format_size(footprint));
    return passed == caches.rend()
               ? amount + "."
               : fmt::format("{}, more than {} ({}).", amount,
                             passed == caches.rbegin() ? "the largest cache" : fmt::format("L{}", passed->level),
                             format_size(passed->size));
}

} // namespace

AccessTraits::AccessTraits(const Profile& profile, const Breakdown& breakdown, const Group& group)
    : footprint(breakdown.extent(group.object).footprint) {
    const Tables& tables = profile.tables();
    const auto l2 = std::ranges::find(tables.caches, 2U, &Cache::level);
    const std::uint64_t l2_bytes = l2 != tables.caches.end() ? l2->size : mib;
    if (footprint) {
        is_beyond_l2 = *footprint > l2_bytes + l2_bytes / 8;
        evidence = footprint_text(tables.caches, *footprint);
    } else if (const std::uint64_t size = profile.objects()[group.object].size; size != 0 && size <= l2_bytes) {
        is_beyond_l2 = false;
    }

    const Tally& tally = group.tally;
    const Weighing& weighing = breakdown.streams().weighing;
    const MissModel* const model = breakdown.miss_model();
    const auto modelled =
        model != nullptr ? std::ranges::find(model->caches(), 2U, &Cache::level) - model->caches().begin() : 0;
    // Many processors say of a store only whether it hit L1.
    if (tally.has_levels() && tally.loads >= samples_for_a_ratio && weighing.kind != AccessKind::store) {
        const double beyond = ratio(tally.weight_past_l2.sum, tally.weight);
        is_beyond_l2 = beyond >= (weighing.is_wait() ? much_of_the_wait : often);
        evidence += fmt::format(" {:.0f}% of {} beyond L2.", 100 * beyond,
                                weighing.is_wait() ? "that wait is for lines from" : "those samples came from");
    } else if (model != nullptr && modelled < std::ssize(model->caches()) &&
               group.misses.samples >= samples_for_a_ratio) {
        const Share missed = model->miss_ratio(group.misses, modelled);
        // A few first touches are no reason to blame a small object.
        is_beyond_l2 = missed.low >= often && is_beyond_l2.value_or(true);
        evidence += fmt::format(" {:.0f}% of those accesses are predicted to miss L2.", 100 * missed.value);
    }

    const Site& site = tables.sites[group.site];
    const auto length_of = [](std::int64_t step) {
        return step < 0 ? 0 - static_cast<std::uint64_t>(step) : static_cast<std::uint64_t>(step);
    };
    const Usage& usage = tables.usages[group.site];
    follows_links = usage.follows_links;
    crosses_rows = usage.crosses_rows;
    if (usage.stride != 0) {
        stride = length_of(usage.stride);
        used_bytes = usage.used_bytes;
    } else if (const auto measured = stride_of(tables.patterns[group.missing_site])) {
        stride = length_of(*measured);
    } else if (site.size == 1 && is_runtime_library(tables.modules[site.module].path)) {
        // A string instruction, in memcpy or memset.
        stride = used_bytes = 1;
    }
}

bool AccessTraits::is_sparse() const {
    constexpr std::uint64_t surely_sparse = 512;
    return used_bytes != 0 ? stride >= line_bytes / 2 && used_bytes <= std::min(stride / 4, line_bytes / 2)
                           : stride >= surely_sparse;
}

} // namespace memsample
