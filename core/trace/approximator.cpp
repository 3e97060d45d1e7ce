#include "trace/approximator.hpp"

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

} // namespace

Chunk Approximator::reduce(const Chunk& exact, const SiteAccesses& all_sites) {
    const TraceRows rows(exact);
    std::vector<SiteAccess> sites;
    for (const TraceSite& site : rows.head.sites) {
        sites.push_back(all_sites.at(site.id));
    }
    std::vector<char> irregular = irregular_sites(rows, sites);
    DistanceCounter& counter = counters_[rows.head.thread];
    LocalitySurvey survey(sites.size());
    DistanceHistogram all;
    for (std::size_t row = 0; row < rows.size(); ++row) {
        const std::uint32_t number = rows.numbers[row];
        const std::uint64_t distance = counter.measure(rows.addresses[row], sites[number].size);
        all.add(distance);
        if (irregular[number] != 0) {
            survey.add(number, rows.regions[row], rows.addresses[row], distance);
        }
    }
    std::vector<Locality> localities = survey.take(irregular);
    // A whole chunk's sites keep their numbers.
    TraceEncoder encoder = rows.excerpt(0, rows.size(), irregular);
    encoder.head().localities = std::move(localities);
    encoder.head().true_distances = std::move(all);
    return encoder.finish();
}

} // namespace memsample
