#include "locality/approximator.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

namespace memsample {
namespace {

/// How well one site's addresses follow from its own past.
struct Regularity {
    std::uint32_t accesses = 0;
    std::uint32_t surprises = 0;
    std::uint64_t last = 0;
    std::array<std::uint64_t, 2> steps{};
    std::uint64_t lowest = UINT64_MAX;
    std::uint64_t highest = 0;

    void add(std::uint64_t address) {
        if (const std::uint64_t step = address - std::exchange(last, address); step != steps[0]) {
            surprises += step != steps[1] ? 1 : 0;
            steps = {step, steps[0]};
        }
        ++accesses;
        lowest = std::min(lowest, address);
        highest = std::max(highest, address);
    }
};

/// For each site's number, whether a locality would take less room than its addresses.
std::vector<char> irregular_sites(const TraceRows& rows, const std::vector<SiteAccess>& sites) {
    constexpr std::uint32_t fewest_surprises = 64;
    constexpr std::uint32_t accesses_a_surprise = 16;
    constexpr std::uint64_t frame_reach = 64 * kib;
    std::vector<Regularity> all(sites.size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
        all[rows.numbers[row]].add(rows.addresses[row]);
    }
    // The call tree needs the stack as it was, and links make that cheap.
    Regularity stack;
    for (std::size_t number = 0; number < sites.size(); ++number) {
        if (sites[number].role == SiteRole::call || sites[number].role == SiteRole::function_return) {
            stack.add(all[number].lowest - std::min(all[number].lowest, frame_reach));
            stack.add(all[number].highest + frame_reach);
        }
    }
    std::vector<char> irregular(sites.size());
    std::ranges::transform(all, irregular.begin(), [&](const Regularity& site) {
        return site.surprises >= fewest_surprises && site.surprises * accesses_a_surprise >= site.accesses &&
               (site.lowest < stack.lowest || site.highest > stack.highest);
    });
    return irregular;
}

/// The localities of a chunk's irregular sites, as their accesses come.
class LocalitySurvey {
public:
    explicit LocalitySurvey(std::size_t sites) : latest_(sites, SIZE_MAX) {}

    void add(std::uint32_t number, Id region, std::uint64_t address, std::uint64_t distance) {
        std::size_t& index = latest_[number];
        if (index == SIZE_MAX || localities_[index].region != region) {
            index = indices_.try_emplace(std::uint64_t{number} << 32 | region, localities_.size()).first->second;
            if (index == localities_.size()) {
                localities_.push_back({number, region, address, address, 63});
            }
        }
        Locality& locality = localities_[index];
        locality.alignment_bits =
            std::min(locality.alignment_bits, static_cast<std::uint8_t>(std::countr_zero(address ^ locality.lowest)));
        locality.lowest = std::min(locality.lowest, address);
        locality.highest = std::max(locality.highest, address);
        locality.distances.add(distance);
    }

    /// Leaves out the sites that are spread over so many regions that nothing would be gained, and clears
    /// their flags.
    std::vector<Locality> take(std::vector<char>& irregular) {
        constexpr std::int64_t accesses_worth_a_locality = 32;
        std::vector<std::int64_t> gain(irregular.size());
        for (const Locality& locality : localities_) {
            gain[locality.number] += static_cast<std::int64_t>(locality.distances.total()) - accesses_worth_a_locality;
        }
        std::ranges::transform(gain, irregular.begin(), [](std::int64_t accesses) { return accesses > 0; });
        std::erase_if(localities_, [&](const Locality& locality) { return irregular[locality.number] == 0; });
        std::ranges::stable_sort(localities_, {}, &Locality::number);
        return std::move(localities_);
    }

private:
    std::vector<Locality> localities_;
    std::unordered_map<std::uint64_t, std::size_t> indices_;
    std::vector<std::size_t> latest_; ///< by number
};

DistanceHistogram try_out(Synthesiser& synthesiser, const TraceHead& model, const TraceRows& rows,
                          const std::vector<SiteAccess>& sites, bool wants_distances) {
    std::vector<std::uint16_t> sizes(sites.size());
    std::ranges::transform(sites, sizes.begin(), &SiteAccess::size);
    Column addresses = rows.addresses;
    synthesiser.start(model, sizes, wants_distances);
    synthesiser.fill(rows.numbers, addresses, {});
    return synthesiser.distances();
}

/// In the miss ratio, over all caches from 4 KiB up.
double error_between(const DistanceHistogram& one, const DistanceHistogram& other) {
    double error = 0;
    for (std::size_t bin = DistanceHistogram::bin_of(4 * kib / line_bytes); bin <= DistanceHistogram::last_bin; ++bin) {
        const std::uint64_t lines = DistanceHistogram::first_in(bin);
        error = std::max(
            error, std::abs(ratio(one.at_least(lines), one.total()) - ratio(other.at_least(lines), other.total())));
    }
    return error;
}

} // namespace

Chunk Approximator::reduce(const Chunk& exact, const SiteAccesses& all_sites) {
    const TraceRows rows(exact);
    std::vector<SiteAccess> sites;
    for (const TraceSite& site : rows.head.sites) {
        sites.push_back(all_sites.at(site.id));
    }
    std::vector<char> irregular = irregular_sites(rows, sites);
    Stacks& stacks = threads_[rows.head.thread];
    LocalitySurvey survey(sites.size());
    DistanceHistogram all;
    const std::vector<Id> regions = rows.regions(0, rows.size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
        const std::uint32_t number = rows.numbers[row];
        const std::uint64_t distance = stacks.exact.measure(rows.addresses[row], sites[number].size);
        all.add(distance);
        if (irregular[number] != 0) {
            survey.add(number, regions[row], rows.addresses[row], distance);
        }
    }
    stacks.true_distances += all;
    const auto encode = [&](const TraceHead& head, const std::vector<char>& hidden) {
        // A whole chunk's sites keep their numbers.
        TraceEncoder encoder = rows.excerpt(0, rows.size(), hidden);
        encoder.head().localities = head.localities;
        encoder.head().true_distances = all;
        return encoder.finish();
    };
    const TraceHead model{.sites = rows.head.sites, .localities = survey.take(irregular)};
    if (!model.localities.empty()) {
        constexpr double worth_it = 0.8;
        Chunk reduced = encode(model, irregular);
        if (ratio(reduced.payload.size(), exact.payload.size()) < worth_it) {
            constexpr double most_error_of_a_chunk = 0.05;
            constexpr double most_error_so_far = 0.0125;
            DistanceHistogram tried = try_out(stacks.trial, model, rows, sites, true);
            if (error_between(all, tried) <= most_error_of_a_chunk &&
                error_between(stacks.true_distances, tried += stacks.trial_distances) <= most_error_so_far) {
                stacks.trial_distances = std::move(tried);
                return reduced;
            }
        }
    }
    try_out(stacks.trial, {.sites = rows.head.sites}, rows, sites, false);
    stacks.trial_distances += all;
    return encode({}, {});
}

} // namespace memsample
