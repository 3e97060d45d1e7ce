#include "analysis/reuse/censoring.hpp"

#include "analysis/reuse/curve_sizes.hpp"
#include "analysis/reuse/far_sweeps.hpp"
#include "scan/scan.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {

void AgeCells::add(std::uint64_t group, std::uint64_t age, Distance distance, double weight) {
    const auto bin = static_cast<std::uint16_t>(log_bin(age));
    const auto reached = static_cast<std::uint16_t>(std::ranges::upper_bound(sizes_, distance.lines) - sizes_.begin());
    AgeCell& cell = cells_[group << 32 | bin << 16 | reached << 1 | (distance.is_censored ? 1 : 0)];
    cell = {bin, reached, distance.is_censored, cell.weight + weight, cell.samples + 1};
}

std::map<std::uint64_t, std::vector<AgeCell>> AgeCells::by_group() const {
    std::vector<std::pair<std::uint64_t, AgeCell>> sorted(cells_.begin(), cells_.end());
    std::ranges::sort(sorted, {}, [](const auto& entry) { return entry.first; });
    std::map<std::uint64_t, std::vector<AgeCell>> groups;
    for (const auto& [key, cell] : sorted) {
        groups[key >> 32].push_back(cell);
    }
    return groups;
}

Censoring::Censoring(const Profile& profile, std::vector<std::uint64_t> sizes, const Job& job)
    : sizes_(std::move(sizes)) {
    std::ranges::sort(sizes_);
    sizes_.erase(std::unique(sizes_.begin(), sizes_.end()), sizes_.end());
    std::map<Id, std::uint64_t> lines_by_process;
    for (const Burst& burst : profile.tables().bursts) {
        std::uint64_t& lines = lines_by_process[profile.tables().threads[burst.thread].process];
        lines = std::max({lines, burst.lines, burst.resident_bytes / line_bytes});
    }
    for (const auto& [process, lines] : lines_by_process) {
        resident_lines_ = std::max(resident_lines_, lines);
        cold_lines_ += static_cast<double>(lines);
    }
    AgeCells by_site(sizes_);
    FirstTouches first_touches;
    const FarSweeps sweeps(profile, job.quiet());
    std::unordered_map<std::uint64_t, SweepLengths> lengths_by_site;
    double accesses = 0;
    Needs needs{{Field::weight, Field::burst, Field::distance, Field::age}};
    needs.fields |= FarSweeps::fields;
    for_each_batch(profile, {}, streams_that(profile, &StreamTraits::is_censored), needs, job, [&](const Batch& batch) {
        for (std::size_t row = 0; row < batch.size; ++row) {
            const Distance distance = Distance::unpack(batch[Field::distance][row]);
            // A burst was as likely to start here as the code was slow. Its samples' own weights also
            // count the burst itself, which would favour the long ones that started in slow code.
            const Burst& burst = profile.tables().bursts[batch[Field::burst][row]];
            const double weight = ratio(burst.pace + 1, burst.samples);
            by_site.add(batch[Field::site][row], batch[Field::age][row], distance, weight);
            accesses += static_cast<double>(batch[Field::weight][row]);
            if (distance.is_censored) {
                lengths_by_site[batch[Field::site][row]][log_bin(sweeps.lines_around(batch, row))] += weight;
                first_touches[{log_bin(batch[Field::age][row]), log_bin(distance.lines)}] += weight;
            }
        }
    });
    const auto sites = by_site.by_group();
    std::vector<AgeCell> all;
    for (const auto& [site, cells] : sites) {
        all.insert(all.end(), cells.begin(), cells.end());
    }
    pooled_ = steps_of(all);
    extrapolate(first_touches);
    for (const auto& [site, cells] : sites) {
        job.step(0, 0);
        if (std::ranges::any_of(cells, &AgeCell::is_censored)) {
            add_site(static_cast<Id>(site), cells, add_sweeps(static_cast<Id>(site), lengths_by_site[site]));
        }
    }
    add_cold_misses(sites, accesses);
}

std::vector<Censoring::Step> Censoring::steps_of(std::span<const AgeCell> cells) const {
    struct Sums {
        double seen = 0;
        double censored = 0;
        double samples = 0;
    };
    std::vector<Sums> sums(log_bin_count);
    std::vector<Step> steps(log_bin_count);
    for (const AgeCell& cell : cells) {
        (cell.is_censored ? sums[cell.age].censored : sums[cell.age].seen) += cell.weight;
        sums[cell.age].samples += cell.weight > 0 ? cell.samples : 0;
        std::vector<double>& missing = steps[cell.age].missing;
        if (!cell.is_censored && cell.sizes_reached > 0) {
            missing.resize(std::max<std::size_t>(missing.size(), cell.sizes_reached));
            missing[cell.sizes_reached - 1] += cell.weight;
        }
    }
    Sums older;
    for (std::size_t age = log_bin_count; age-- > 0;) {
        // One that is censored within a bin was at risk for half of it.
        const double at_risk = older.seen + older.censored + sums[age].seen + sums[age].censored / 2;
        older = {older.seen + sums[age].seen, older.censored + sums[age].censored, older.samples + sums[age].samples};
        Step& step = steps[age];
        step.hazard = ratio(sums[age].seen, at_risk);
        step.samples_at_risk = older.samples;
        double reaching = 0;
        for (std::size_t size = step.missing.size(); size-- > 0;) {
            step.missing[size] = ratio(reaching += step.missing[size], at_risk);
        }
    }
    return steps;
}

/// What is still not reused at the oldest ages has a distance between its footprint so far and all the
/// process's memory. Every doubling of it is taken to be as likely as the next.
void Censoring::extrapolate(const FirstTouches& first_touches) {
    constexpr double enough_samples = 20;
    constexpr std::size_t bins_of_an_octave = 16;
    oldest_age_ = static_cast<std::size_t>(
        std::ranges::count_if(pooled_, [](const Step& step) { return step.samples_at_risk >= enough_samples; }));
    std::map<std::size_t, double> footprints;
    double total = 0;
    for (const auto& [bins, weight] : first_touches) {
        if (bins.first + bins_of_an_octave / 2 >= oldest_age_) {
            footprints[bins.second] += weight;
            total += weight;
        }
    }
    oldest_.assign(sizes_.size() + 1, 0);
    oldest_.back() = 1;
    oldest_at_least_ = oldest_;
    reach_ = resident_lines_;
    const auto all_lines = static_cast<double>(resident_lines_);
    double passed = 0;
    for (const auto& [bin, weight] : footprints) {
        const auto lines = static_cast<double>(std::max<std::uint64_t>(first_in_log_bin(bin), 1));
        reach_ = 2 * passed <= total ? first_in_log_bin(bin) : reach_;
        passed += weight;
        for (std::size_t size = 0; size < sizes_.size(); ++size) {
            const auto cache = static_cast<double>(sizes_[size]);
            double chance = cache <= lines ? 1 : 0;
            if (cache > lines && cache < all_lines) {
                chance = std::log(all_lines / cache) / std::log(all_lines / lines);
            }
            oldest_[size] += static_cast<float>(chance * ratio(weight, total));
            oldest_at_least_[size] += static_cast<float>(cache <= lines ? ratio(weight, total) : 0);
        }
    }
}

/// A sweep loses every line to a cache that is smaller than itself.
double Censoring::add_sweeps(Id site, const SweepLengths& lengths) {
    double total = 0;
    for (const auto& [bin, weight] : lengths) {
        total += weight;
    }
    double in_far_sweeps = 0;
    for (const auto& [bin, weight] : lengths) {
        const std::uint64_t lines = first_in_log_bin(bin);
        if (lines <= reach_) {
            continue;
        }
        in_far_sweeps += ratio(weight, total);
        Chances& own = oldest_by_site_.try_emplace(site, oldest_).first->second;
        for (std::size_t size = 0; size < sizes_.size() && sizes_[size] < lines; ++size) {
            own[size] += static_cast<float>(ratio(weight, total)) * (1 - oldest_[size]);
        }
    }
    return in_far_sweeps;
}

template <class Visit>
void Censoring::walk_back(const std::vector<Step>& own, double may_borrow, double pooled_samples, Chances chances,
                          Visit visit) const {
    for (std::size_t age = log_bin_count; age-- > 0;) {
        visit(age, chances);
        if (age >= oldest_age_) {
            continue;
        }
        const double trust =
            1 - may_borrow * (1 - ratio(own[age].samples_at_risk, own[age].samples_at_risk + pooled_samples));
        const auto goes_on = static_cast<float>(1 - trust * own[age].hazard - (1 - trust) * pooled_[age].hazard);
        for (float& chance : chances) {
            chance *= goes_on;
        }
        for (const auto& [step, share] : {std::pair(&own[age], trust), std::pair(&pooled_[age], 1 - trust)}) {
            for (std::size_t size = 0; size < step->missing.size(); ++size) {
                chances[size] += static_cast<float>(share * step->missing[size]);
            }
        }
    }
    visit(log_bin_count, chances);
}

void Censoring::add_site(Id site, const std::vector<AgeCell>& cells, double in_far_sweeps) {
    const auto key_of = [&](std::size_t age) { return std::uint64_t{site} * log_bin_count + age; };
    std::vector<bool> has_first_touch(log_bin_count + 1);
    for (const AgeCell& cell : cells) {
        has_first_touch[cell.age] = has_first_touch[cell.age] || cell.is_censored;
    }
    // What other code reuses in longer bursts says nothing of a sweep that is longer still.
    walk_back(steps_of(cells), 1 - in_far_sweeps, 1, oldest_of(site), [&](std::size_t age, const Chances& chances) {
        if (has_first_touch[age]) {
            chances_[key_of(age)] = chances;
        }
    });
    // Those whose footprint is past a size miss for certain, which leaves fewer misses for the others.
    std::vector<double> to_share(sizes_.size());
    std::vector<double> claimed(sizes_.size());
    for (const AgeCell& cell : cells) {
        const Chances& own = chances(site, cell.age);
        for (std::size_t size = 0; cell.is_censored && size < sizes_.size(); ++size) {
            to_share[size] += cell.weight * (own[size] - (size < cell.sizes_reached ? 1.0 : 0.0));
            claimed[size] += size < cell.sizes_reached ? 0 : cell.weight * own[size];
        }
    }
    for (std::size_t age = 0; age < log_bin_count; ++age) {
        for (std::size_t size = 0; has_first_touch[age] && size < sizes_.size(); ++size) {
            chances_[key_of(age)][size] *= static_cast<float>(ratio(std::max(to_share[size], 0.0), claimed[size]));
        }
    }
}

/// Some of the oldest accesses are their line's first, and miss at any size.
void Censoring::add_cold_misses(const std::map<std::uint64_t, std::vector<AgeCell>>& sites, double accesses) {
    double weight = 0;
    double of_oldest = 0;
    for (const auto& [site, cells] : sites) {
        for (const AgeCell& cell : cells) {
            weight += cell.weight;
            of_oldest += cell.is_censored ? cell.weight * chances(static_cast<Id>(site), cell.age).back() : 0;
        }
    }
    const auto cold = static_cast<float>(std::min(ratio(cold_lines_, accesses * ratio(of_oldest, weight)), 1.0));
    const auto add_to = [&](Chances& own, const Chances& if_oldest) {
        for (std::size_t size = 0; size < sizes_.size(); ++size) {
            own[size] = std::min(own[size] + own.back() * cold * (1 - if_oldest[size]), 1.0F);
        }
    };
    for (auto& [key, own] : chances_) {
        add_to(own, oldest_of(static_cast<Id>(key / log_bin_count)));
    }
    for (auto& [site, own] : oldest_by_site_) {
        add_to(own, own);
    }
    add_to(oldest_, oldest_);
}

const Censoring::Chances& Censoring::chances(Id site, std::size_t age_bin) const {
    const auto found = chances_.find(std::uint64_t{site} * log_bin_count + age_bin);
    return found != chances_.end() ? found->second : oldest_;
}

Censoring::Room Censoring::room_around(const Unseen& unseen, double accesses, std::size_t size) const {
    const double chance_lower_by = oldest_[size] - oldest_at_least_[size];
    const double chance_higher_by = (sizes_[size] <= resident_lines_ ? 1 : oldest_[size]) - oldest_[size];
    const double if_cold = std::min(unseen.oldest, ratio(cold_lines_, accesses));
    return {unseen.oldest * chance_lower_by + unseen.by_sweeps,
            std::max({unseen.oldest * chance_higher_by - unseen.by_sweeps, if_cold - unseen.expected, 0.0})};
}

const Censoring::Chances& Censoring::oldest_of(Id site) const {
    const auto found = oldest_by_site_.find(site);
    return found != oldest_by_site_.end() ? found->second : oldest_;
}

std::vector<double> Censoring::miss_ratios(std::span<const AgeCell> cells) const {
    std::vector<double> ratios;
    walk_back(steps_of(cells), 1, 0, oldest_, [&](std::size_t age, const Chances& chances) {
        if (age == log_bin_count) {
            ratios.assign(chances.begin(), chances.end() - 1);
        }
    });
    return ratios;
}

const Censoring& censoring_of(const Profile& profile, const Job& job) {
    return profile.remember<Censoring>(job, [&] {
        std::uint64_t most_bytes = 0;
        for (const Burst& burst : profile.tables().bursts) {
            most_bytes = std::max(most_bytes, burst.resident_bytes);
        }
        std::vector<std::uint64_t> sizes;
        for (const std::uint64_t bytes : curve_sizes(profile.tables(), most_bytes)) {
            sizes.push_back(bytes / line_bytes);
        }
        for (const Cache& cache :
             std::span(profile.tables().caches).first(std::min(profile.tables().caches.size(), max_modelled_caches))) {
            sizes.push_back(cache.size / line_bytes);
        }
        return Censoring(profile, std::move(sizes), job);
    });
}

} // namespace memsample
