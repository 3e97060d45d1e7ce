#include "analysis/censoring.hpp"

#include "analysis/cursor.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {
namespace {

struct BinTally {
    double seen = 0;
    double censored = 0;
    double seen_samples = 0;
    double censored_samples = 0;

    void operator+=(const BinTally& other) {
        seen += other.seen;
        censored += other.censored;
        seen_samples += other.seen_samples;
        censored_samples += other.censored_samples;
    }
};

/// Calls `visit(bin, hazard, samples at risk)`. One that is censored within a bin is not at risk in it.
template <class Visit> void for_each_hazard(const PerBin<BinTally>& tallies, Visit visit) {
    double weight = 0;
    double samples = 0;
    for (std::size_t bin = distance_bins; bin-- > 0;) {
        weight += tallies[bin].seen;
        samples += tallies[bin].seen_samples;
        visit(bin, ratio(tallies[bin].seen, weight), samples);
        weight += tallies[bin].censored;
        samples += tallies[bin].censored_samples;
    }
}

PerBin<float> log_survival_of(const Hazards& hazards) {
    PerBin<float> sums{};
    for (std::size_t bin = 1; bin < distance_bins; ++bin) {
        sums[bin] = sums[bin - 1] + (hazards[bin - 1] > 0 ? std::log(std::max(1 - hazards[bin - 1], 1e-6F)) : 0);
    }
    return sums;
}

} // namespace

Censoring::Censoring(const Profile& profile, const Job& job) {
    // How many samples the hazard of all sites is worth, beside a site's own.
    constexpr double pooled_samples = 1;
    constexpr double enough_samples = 8;
    std::unordered_map<std::uint64_t, BinTally> by_site_and_bin;
    const Selection bursts{.source = Source::bursts};
    for (Cursor cursor(profile, {}, all_streams(profile, bursts), {{Field::site, Field::weight, Field::distance}}, job);
         const Batch* batch = cursor.next();) {
        for (std::size_t row = 0; row < batch->size; ++row) {
            const Distance distance = Distance::unpack((*batch)[Field::distance][row]);
            const auto weight = static_cast<double>((*batch)[Field::weight][row]);
            by_site_and_bin[(*batch)[Field::site][row] * distance_bins + distance_bin(distance.lines)] +=
                distance.is_censored ? BinTally{0, weight, 0, 1} : BinTally{weight, 0, 1, 0};
        }
    }
    std::vector<std::pair<std::uint64_t, BinTally>> tallies(by_site_and_bin.begin(), by_site_and_bin.end());
    std::ranges::sort(tallies, {}, [](const auto& entry) { return entry.first; });

    PerBin<BinTally> all{};
    for (const auto& [key, tally] : tallies) {
        all[key % distance_bins] += tally;
    }
    std::uint64_t most_lines = 0;
    std::uint64_t resident = 0;
    for (const Burst& burst : profile.tables().bursts) {
        most_lines = std::max(most_lines, burst.lines);
        resident = std::max(resident, burst.resident_bytes / line_bytes);
    }
    for_each_hazard(all, [&](std::size_t bin, double hazard, double samples) {
        reach_ = samples >= enough_samples ? std::max(reach_, bin + 1) : reach_;
        hazards_[bin] = static_cast<float>(hazard);
    });
    // Beyond it, the rest of the process's memory is taken to be touched at random.
    const auto end = static_cast<double>(std::max(resident, most_lines));
    for (std::size_t bin = reach_; bin + 1 < distance_bins; ++bin) {
        const auto low = static_cast<double>(first_distance_in(bin));
        const auto high = static_cast<double>(first_distance_in(bin + 1));
        hazards_[bin] = std::max(hazards_[bin], high < end ? static_cast<float>((high - low) / (end - low)) : 1);
    }
    pooled_ = log_survival_of(hazards_);

    for (auto first = tallies.begin(); first != tallies.end();) {
        job.step(0, 0);
        const std::uint64_t site = first->first / distance_bins;
        PerBin<BinTally> own{};
        bool has_censored = false;
        for (; first != tallies.end() && first->first / distance_bins == site; ++first) {
            own[first->first % distance_bins] = first->second;
            has_censored = has_censored || first->second.censored_samples > 0;
        }
        if (has_censored) {
            Hazards hazards{};
            for_each_hazard(own, [&](std::size_t bin, double hazard, double samples) {
                hazards[bin] = bin < reach_ ? static_cast<float>((hazard * samples + hazards_[bin] * pooled_samples) /
                                                                 (samples + pooled_samples))
                                            : hazards_[bin];
            });
            by_site_[static_cast<Id>(site)] = log_survival_of(hazards);
        }
    }
}

double Censoring::chance_of_reaching(Id site, std::size_t from, std::size_t to) const {
    const auto own = by_site_.find(site);
    const LogSurvival& sums = own != by_site_.end() ? own->second : pooled_;
    return to <= from ? 1 : std::exp(sums[to] - sums[from]);
}

const Censoring& censoring_of(const Profile& profile, const Job& job) {
    return profile.censoring_cache().get(job, [&] { return Censoring(profile, job); });
}

} // namespace memsample
