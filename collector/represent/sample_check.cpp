#include "represent/sample_check.hpp"

#include "stats/median.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {

std::vector<NativeSample> recent_samples(const NativeSamples& samples) {
    constexpr std::uint64_t shortest = 150 * millisecond;
    constexpr std::size_t enough = 2000;
    const std::uint64_t length = std::min(std::max(samples.clock() / 2, shortest), samples.clock());
    const std::span<const NativeSample> all = samples.since(samples.clock() - length);
    const std::size_t step = all.size() / enough | 1;
    std::vector<NativeSample> recent;
    recent.reserve(all.size() / step + 1);
    for (std::size_t index = (all.size() + step - 1) % step; index < all.size(); index += step) {
        recent.push_back(all[index]);
    }
    return recent;
}

double missing_share(std::span<const NativeSample> samples,
                     const std::function<bool(const NativeSample&)>& is_missing) {
    constexpr unsigned function_bits = 10;
    struct Sightings {
        std::size_t count = 0;
        std::size_t last = 0;
        std::size_t longest_absence = 1;
    };
    std::map<std::uint64_t, Sightings> by_code;
    for (std::size_t index = 0; index < samples.size(); ++index) {
        if (samples[index].is_access && is_missing(samples[index])) {
            Sightings& own = by_code[samples[index].code >> function_bits];
            own.longest_absence = std::max(own.longest_absence, own.count++ > 0 ? index - own.last : 0);
            own.last = index;
        }
    }
    std::size_t missing = 0;
    for (const auto& [code, own] : by_code) {
        // A single sample may be a stray.
        missing += own.count > 1 && samples.size() - own.last <= 4 * own.longest_absence ? own.count : 0;
    }
    return ratio(missing, samples.size());
}

double shift_between(std::span<const NativeSample> before, std::span<const NativeSample> after) {
    constexpr std::size_t fewest_samples = 48;
    constexpr unsigned loop_bits = 7;
    constexpr unsigned array_bits = 21;
    if (std::min(before.size(), after.size()) < fewest_samples) {
        return 0;
    }
    std::map<std::pair<std::uint64_t, std::uint64_t>, std::array<double, 2>> shares;
    for (std::size_t side = 0; const std::span<const NativeSample> samples : {before, after}) {
        for (const NativeSample& sample : samples) {
            shares[{sample.code >> loop_bits, sample.address >> array_bits}].at(side) += ratio(1, samples.size());
        }
        ++side;
    }
    double shift = 0;
    for (const auto& [place, share] : shares) {
        const double mean = (share[0] + share[1]) / 2;
        const double chance = std::sqrt(mean * (1 - mean) * (ratio(1, before.size()) + ratio(1, after.size())));
        shift += std::max(std::abs(share[0] - share[1]) - 2 * chance, 0.0) / 2;
    }
    return shift;
}

std::uint64_t lines_beyond(const ProbeRecord::ThreadPart& thread, std::span<const NativeSample> samples) {
    constexpr std::size_t fewest_samples = 4;
    // A gap that is so much wider than the usual one lies between two arrays.
    constexpr double widest_gap = 8;
    std::vector<std::uint64_t> addresses;
    for (const NativeSample& sample : samples) {
        if (sample.tid == thread.tid && sample.address != 0 && !thread.plan.routines.has_touched(sample.address)) {
            addresses.push_back(sample.address);
        }
    }
    std::ranges::sort(addresses);
    addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
    if (addresses.size() < fewest_samples) {
        return 0;
    }
    std::vector<double> gaps(addresses.size() - 1);
    for (std::size_t index = 0; index < gaps.size(); ++index) {
        gaps[index] = static_cast<double>(addresses[index + 1] - addresses[index]);
    }
    const double usual = median(gaps);
    double bytes = 0;
    std::ranges::for_each(gaps, [&](double gap) { bytes += gap <= widest_gap * usual ? gap : usual; });
    return std::min(static_cast<std::uint64_t>(bytes) / line_bytes, std::uint64_t{INT32_MAX});
}

} // namespace memsample
