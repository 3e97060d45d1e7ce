#include "analysis/reuse/misses.hpp"

namespace memsample {

MissTally& MissTally::operator+=(const MissTally& other) {
    samples += other.samples;
    for (const auto sum :
         {&MissTally::accesses, &MissTally::oldest, &MissTally::squared_weight, &MissTally::first_touches,
          &MissTally::first_tlb_misses, &MissTally::page_walks, &MissTally::splits, &MissTally::used_bytes}) {
        this->*sum += other.*sum;
    }
    for (const auto sums : {&MissTally::certain, &MissTally::expected, &MissTally::by_sweeps, &MissTally::conflicts,
                            &MissTally::unhidden, &MissTally::invalidated}) {
        std::ranges::transform(this->*sums, other.*sums, (this->*sums).begin(), std::plus());
    }
    return *this;
}

MissModel::MissModel(const Profile& profile, const StreamChoice& streams, const MissQuestion& question, const Job& job)
    : tables_(profile.tables()), streams_(streams), chosen_(with_ways_of_nearest(question.cache, tables_.caches)),
      may_draw_(question.may_draw && streams.traits.is_trace), has_sets_(has_known_sets(tables_.caches)),
      caches_(tables_.caches) {
    if (chosen_.bytes != 0) {
        // A trace can be run through any cache. Bursts have only the fates that the recorder gave them.
        has_sets_ = chosen_.has_sets() && (has_sets_ || streams.traits.is_trace);
        caches_ = {Cache{.size = chosen_.bytes, .ways = has_sets_ ? chosen_.ways : 0}};
    }
    caches_.resize(std::min(caches_.size(), max_modelled_caches));
    std::ranges::stable_sort(caches_, {}, &Cache::size);
    std::ranges::transform(caches_, lines_.begin(), [](const Cache& cache) { return cache.size / line_bytes; });
    if (!streams.traits.is_censored) {
        return;
    }
    if (chosen_.bytes != 0) {
        own_censoring_ = std::make_unique<Censoring>(profile, std::vector{lines_.front()}, job);
    }
    censoring_ = own_censoring_ ? own_censoring_.get() : &censoring_of(profile, job);
    for (std::size_t cache = 0; cache < caches_.size(); ++cache) {
        size_index_.at(cache) = static_cast<std::size_t>(std::ranges::find(censoring_->sizes(), lines_.at(cache)) -
                                                         censoring_->sizes().begin());
    }
}

void MissModel::add_needs(Needs& needs) const {
    // A draw of so many rows is modelled in about a quarter of a second.
    constexpr Draw fair_part{.slices = 16, .rows = 16 << 20};
    needs.fields |= {Field::site, Field::weight, Field::distance, Field::age};
    needs.fields |= has_sets_ ? FieldSet{Field::fate} : FieldSet{};
    needs.fields |= streams_.traits.is_censored ? FieldSet{Field::burst} : FieldSet{};
    needs.nearest_distance = lines_.front();
    needs.cache = chosen_;
    needs.draw = may_draw_ ? std::optional(fair_part) : std::nullopt;
}

bool MissModel::is_simulated(std::size_t cache) const {
    if (chosen_.bytes != 0) {
        return has_sets_ && streams_.traits.is_trace;
    }
    return has_sets_ && cache < (streams_.traits.is_trace ? 3U : 2U);
}

double MissModel::chance_of_miss(const Access& access, double lines) const {
    if (static_cast<double>(access.distance.lines) >= lines || access.distance.lines == Distance::infinite) {
        return 1;
    }
    if (access.chances == nullptr) {
        return 0;
    }
    const std::vector<std::uint64_t>& sizes = censoring_->sizes();
    const auto size = std::lower_bound(sizes.begin(), sizes.end() - 1, static_cast<std::uint64_t>(lines));
    return (*access.chances)[static_cast<std::size_t>(size - sizes.begin())];
}

double MissModel::chance_in_sets(const Access& access, std::size_t cache) const {
    const auto lines = static_cast<double>(lines_.at(cache));
    const Fate& fate = access.fate;
    if (is_simulated(cache)) {
        if (fate.caches_missed <= cache) {
            return 0;
        }
        return fate.caches_surely_missed > cache ? 1 : chance_of_miss(access, lines);
    }
    // Accesses that keep to a few places within their pages have only that part of the sets. A little crowding is
    // chance.
    constexpr unsigned least_crowding = 2;
    const double crowding = fate.crowding >= least_crowding ? 1U << fate.crowding : 1;
    if (chosen_.bytes != 0 || !has_sets_) {
        return chance_of_miss(access, lines / crowding);
    }
    return std::min(chance_of_miss(access, lines / crowding / access.company), chance_in_sets(access, cache - 1));
}

void MissModel::add_misses(MissTally& tally, const Batch& batch, std::size_t row) const {
    const auto weight = static_cast<double>(batch[Field::weight][row]);
    Access access{Distance::unpack(batch[Field::distance][row]), Fate::unpack(has_sets_ ? batch[Field::fate][row] : 0)};
    if (censoring_ != nullptr) {
        access.company = std::max(ratio(tables_.bursts[batch[Field::burst][row]].company, 100), 1.0);
    }
    if (censoring_ != nullptr && access.distance.is_censored) {
        const auto site = static_cast<Id>(batch[Field::site][row]);
        access.chances = &censoring_->chances(site, log_bin(batch[Field::age][row]));
        const double oldest = weight * access.chances->back();
        tally.oldest += oldest;
        const Censoring::Chances& if_oldest = censoring_->oldest_of(site);
        for (std::size_t cache = 0; cache < caches_.size(); ++cache) {
            const std::size_t size = size_index_.at(cache);
            tally.by_sweeps[cache] += oldest * (if_oldest[size] - censoring_->usual_oldest(size));
        }
    }
    if (access.distance.lines == Distance::infinite) {
        tally.oldest += weight;
        tally.first_touches += weight;
    }
    const Fate& fate = access.fate;
    MissTally::PerCache chances{};
    for (std::size_t cache = 0; cache < caches_.size(); ++cache) {
        const double chance = chances[cache] = chance_in_sets(access, cache);
        if (chance == 0) {
            break;
        }
        (chance == 1 ? tally.certain : tally.expected)[cache] += weight * chance;
        tally.unhidden[cache] += fate.was_prefetched ? 0 : weight * chance;
        if (fate.was_invalidated) {
            tally.invalidated[cache] += weight * chance;
        } else {
            const double own_lines =
                static_cast<double>(lines_[cache]) / (cache >= 2 && has_sets_ ? access.company : 1);
            tally.conflicts[cache] += weight * std::max(chance - chance_of_miss(access, own_lines), 0.0);
        }
    }
    // A page that a burst meets before its TLB is full is taken to be as old as its line.
    const double if_unsure = streams_.traits.is_complete ? 1 : chances[1];
    tally.first_tlb_misses += fate.tlbs_missed > 0 ? weight * (fate.tlbs_surely_missed > 0 ? 1 : if_unsure) : 0;
    tally.page_walks += fate.tlbs_missed > 1 ? weight * (fate.tlbs_surely_missed > 1 ? 1 : if_unsure) : 0;
    tally.splits += fate.is_split ? weight : 0;
    tally.used_bytes += weight * chances[0] * fate.used_bytes;
}

Share MissModel::miss_ratio(const MissTally& tally, std::size_t cache) const {
    const double value = std::min(ratio(tally.misses(cache), tally.accesses), 1.0);
    if (streams_.traits.is_windowed) {
        const double surely = std::max(value - ratio(tally.oldest, tally.accesses), 0.0);
        return {value, streams_.window_error.range_of(surely).low, streams_.window_error.range_of(value).high};
    }
    if (censoring_ == nullptr) {
        return {value, value, value};
    }
    const Share drawn = wilson_interval(value, ratio(tally.accesses * tally.accesses, tally.squared_weight));
    const Censoring::Unseen unseen{ratio(tally.oldest, tally.accesses),
                                   ratio(tally.by_sweeps.at(cache), tally.accesses),
                                   ratio(tally.expected.at(cache), tally.accesses)};
    const Censoring::Room room = censoring_->room_around(unseen, tally.accesses, size_index_.at(cache));
    return {value, std::max(drawn.low - std::min(room.below, unseen.expected), 0.0),
            std::min(drawn.high + room.above, 1.0)};
}

} // namespace memsample
