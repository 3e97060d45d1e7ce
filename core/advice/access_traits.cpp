#include "advice/access_traits.hpp"

#include "profile/code_map.hpp"

#include <algorithm>

namespace memsample {
namespace {

constexpr std::uint64_t samples_for_a_ratio = 30;
/// A miss takes so much longer than a hit that a few make most of the time.
constexpr double often = 0.03;
constexpr double much_of_the_wait = 0.3;

} // namespace

AccessTraits::AccessTraits(const Profile& profile, const Breakdown& breakdown, const Group& group)
    : evidence{breakdown.extent(group.object).footprint} {
    const Tables& tables = profile.tables();
    const auto l2 = std::ranges::find(tables.caches, 2U, &Cache::level);
    const std::uint64_t l2_bytes = l2 != tables.caches.end() ? l2->size : mib;
    if (evidence.footprint) {
        is_beyond_l2 = *evidence.footprint > l2_bytes + l2_bytes / 8;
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
        evidence.basis = weighing.is_wait() ? CacheEvidence::Basis::wait : CacheEvidence::Basis::samples;
        evidence.past_l2 = beyond;
    } else if (model != nullptr && modelled < std::ssize(model->caches()) &&
               group.misses.samples >= samples_for_a_ratio) {
        const Share missed = model->miss_ratio(group.misses, modelled);
        // A few first touches are no reason to blame a small object.
        is_beyond_l2 = missed.low >= often && is_beyond_l2.value_or(true);
        evidence.basis = CacheEvidence::Basis::prediction;
        evidence.past_l2 = missed.value;
    }

    const Site& site = tables.sites[group.site];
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
