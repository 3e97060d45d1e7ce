#include "advice/loop_rates.hpp"

#include "advice/hardware_levels.hpp"
#include "advice/loop_time.hpp"
#include "analysis/address_progress.hpp"

namespace memsample {
namespace {

constexpr std::uint64_t samples_for_a_rate = 30;

MissRates modelled_rates(const MissTally& tally, const MissModel& model) {
    const auto each = [&](double amount) { return ratio(amount, tally.accesses); };
    MissRates rates{each(tally.misses(0)),    each(tally.misses(1)),        each(tally.conflicts[0]),
                    each(tally.conflicts[1]), each(tally.first_tlb_misses), each(tally.page_walks),
                    each(tally.splits)};
    const std::size_t costliest = rates.l2 > rates.l1 / 10 && model.caches().size() > 1 ? 1 : 0;
    rates.prefetched = 1 - ratio(tally.unhidden.at(costliest), tally.misses(costliest));
    return rates;
}

class RateFinder {
public:
    RateFinder(StudiedLoop& loop, const Profile& profile, const CodeMeasure& measure)
        : loop_(loop), tables_(profile.tables()), objects_(profile.objects()), measure_(measure), regular_(tables_) {
        for (const DataUse& use : loop.uses) {
            footprint_ += static_cast<double>(use.footprint);
            modelled_accesses_ += use.misses.accesses;
            modelled_samples_ += use.misses.samples;
        }
        const MissModel* const model = measure.breakdown().miss_model();
        model_ = model != nullptr && model->is_of_whole_machine() ? model : nullptr;
    }

    void find() {
        // With fewer, the loop was in too few bursts to tell how often it ran.
        constexpr std::uint64_t samples_for_a_pace = 800;
        const bool is_timed = measure_.streams().traits.is_timed;
        for (DataUse& use : loop_.uses) {
            use.traffic.footprint = footprint_;
            use.traffic.is_fetched_ahead = loop_.prefetches;
            find_by_strides(use);
        }
        if (is_timed) {
            follow_streams();
        }
        for (DataUse& use : loop_.uses) {
            if (model_ != nullptr && modelled_samples_ >= 4 * samples_for_a_rate && use.misses.samples > 0) {
                take_from_model(use);
            }
        }
        if (is_timed && loop_.is_plain) {
            obey_the_samples();
        }
        if (is_timed && loop_.is_plain && !loop_.round_time && modelled_samples_ >= samples_for_a_pace) {
            loop_.round_time = ratio(loop_.time, modelled_accesses_) * loop_.shape->accesses;
        }
    }

private:
    /// Nodes can be in the order of their addresses, and yet have other blocks between them. No prefetcher foresees
    /// gaps of uneven size, so such a list is walked far more slowly than its memory could be streamed.
    bool is_spread_list(const DataUse& use) const {
        constexpr double smallest_node_bytes = 16;
        if (use.movement != Movement::links) {
            return false;
        }
        if (model_ != nullptr && use.misses.samples >= 4 * samples_for_a_rate) {
            const MissRates rates = modelled_rates(use.misses, *model_);
            return rates.l1 > 0.25 && rates.prefetched < 0.5;
        }
        const Penalties usual = penalties_of(tables_);
        const double rate = progress_of(use.motion, use.runs_backwards).rate;
        const double of_stream = line_bytes / usual.ram_line;
        if (rate == 0 || rate > of_stream / 2 || use.footprint <= regular_.l2().size) {
            return false;
        }
        // The loop's own work may be what makes it slow.
        return objects_[use.object].is_mixed ||
               (loop_.is_plain && rate * core_time(loop_, Case{usual}) < smallest_node_bytes / 2);
    }

    void find_by_strides(DataUse& use) const {
        // Code that handles one element at a call, or takes them from a list, can still go through them in order.
        if ((use.movement == Movement::scattered || use.movement == Movement::links) &&
            (progress_of(use.motion, use.runs_backwards).rate > 0 || laps_in_order(use.motion)) &&
            !is_spread_list(use)) {
            use.movement = Movement::stream;
            use.traffic.is_chained = false;
        }
        MissRates& rates = use.traffic.rates;
        const std::uint64_t size = std::max<std::uint64_t>(tables_.sites[use.site].size, 1);
        if (use.movement == Movement::stream) {
            // A short array comes round again long before a long one beside it does.
            const double between_passes = std::min(footprint_, static_cast<double>(use.footprint * loop_.uses.size()));
            rates = regular_.of_stream(static_cast<double>(use.stride != 0 ? use.stride : size), between_passes);
        } else if (use.movement == Movement::fixed) {
            rates = {};
        } else if (use.movement == Movement::strided || use.movement == Movement::column) {
            rates = regular_.of_walk(walk_of(use, tables_));
        } else {
            rates = regular_.of_scatter(static_cast<double>(use.footprint), use.has_huge_pages);
            if (use.line_footprint != 0 && 4 * use.line_footprint < use.footprint) {
                // A few lines of each of many pages fill the TLBs long before the caches.
                const MissRates of_lines = regular_.of_scatter(static_cast<double>(use.line_footprint), true);
                std::tie(rates.l1, rates.l2) = std::pair(of_lines.l1, of_lines.l2);
            }
        }
        if (use.movement == Movement::stream && loop_.lines_at_one_place > regular_.l1().ways) {
            rates.l1_conflicts = std::max(1 - rates.l1, 0.0);
            rates.l1 += rates.l1_conflicts;
            use.traffic.per_round = std::max(use.traffic.per_round, ratio(loop_.lines_at_one_place, loop_.uses.size()));
        }
        // A split access is slow, and so draws more than its share of the samples.
        const bool is_dense = use.movement == Movement::stream && use.stride == size;
        rates.splits = is_dense ? ratio(use.motion.misaligned, use.motion.samples) * ratio(size, line_bytes)
                                : ratio(use.motion.split, use.motion.samples);
        if (is_dense && loop_.shape != nullptr) {
            // Several streams may lie in one object.
            rates.splits *= std::max(ratio(loop_.shape->streamed_bytes,
                                           use.traffic.per_round * static_cast<double>(size * loop_.uses.size())),
                                     1.0);
        }
        use.is_unclear = use.footprint == 0 && use.movement != Movement::fixed;
    }

    /// A large array may be gone through from end to end, or in blocks that stay in a cache. Its pace tells which.
    void follow_streams() {
        // No core moves more than this from beyond L2, in bytes a nanosecond.
        constexpr double fastest = 100;
        const Case usual{penalties_of(tables_)};
        const double expected_time = loop_.is_plain ? modelled_round_time(loop_, usual) : 0;
        for (DataUse& use : loop_.uses) {
            if (use.movement != Movement::stream || use.traffic.rates.l2 == 0) {
                continue;
            }
            const AddressProgress progress = progress_of(use.motion, use.runs_backwards);
            const double advance = static_cast<double>(use.stride) * use.traffic.per_round;
            const double round_time = ratio(advance, progress.rate);
            const bool may_lap = footprint_ < fastest * progress.usual_time;
            // A loop that ends within what a cache holds may be run many times over each block.
            const bool may_be_blocked = use.rounds != 0 && use.rounds * use.stride <= regular_.l2().size / 4;
            const double slowest_stream = (may_be_blocked ? 2 : 4) * expected_time;
            if (progress.rate > 0 && is_beyond_belief(round_time, usual)) {
                // It goes through several pages side by side, as memcpy does, and so moves on by more than its rounds.
                const auto streams = std::ranges::count(loop_.uses, Movement::stream, &DataUse::movement);
                loop_.stream_rate = progress.rate * static_cast<double>(streams);
            } else if (progress.rate > 0 && round_time != 0 && round_time < slowest_stream) {
                take_pace(round_time, advance);
            } else if (progress.rate > 0 && !may_lap) {
                // It stays long at each part, so few of its accesses are to new lines.
                use.traffic.rates.l2 *= expected_time != 0 ? std::min(ratio(expected_time, round_time), 1.0) : 1;
                loop_.stream_rate = std::max(loop_.stream_rate, progress.rate);
            } else if (!may_lap || progress.usual_jump < static_cast<double>(use.footprint) / 10) {
                use.traffic.rates.l2 = 0;
                use.is_unclear = true;
            }
        }
    }

    /// Whether rounds of this time would move far more than RAM can deliver.
    bool is_beyond_belief(double round_time, const Case& usual) const {
        return loop_.shape != nullptr && round_time != 0 && footprint_ > 8 * usual.penalties.usable_l3_bytes &&
               ratio(loop_.shape->streamed_bytes, round_time) > 3 * line_bytes / usual.penalties.ram_line;
    }

    /// Accesses that draw hardly any samples can't be what the loop waits for, whatever the size of their object.
    /// Streams are left alone, since they all wait at whichever comes first.
    void obey_the_samples() {
        const Case usual{penalties_of(tables_)};
        for (DataUse& use : loop_.uses) {
            const double most_share = 3 * ratio(use.tally.weight, loop_.tally.weight) + 0.03;
            if (use.is_modelled || use.movement == Movement::stream || most_share >= 1) {
                continue;
            }
            const double per_round = std::exchange(use.traffic.per_round, 0);
            const double most_time = most_share / (1 - most_share) * modelled_round_time(loop_, usual);
            use.traffic.per_round = per_round;
            use.traffic.per_round =
                std::min(per_round, ratio(most_time, time_of_access(use.traffic, loop_, usual).all()));
        }
    }

    /// The quickest stream tells, as the others may be gone through several times.
    void take_pace(double round_time, double advance) {
        if (!loop_.round_time || round_time < 0.7 * *loop_.round_time) {
            loop_.round_time = round_time;
            loop_.stream_rate = std::max(static_cast<double>(loop_.shape->streamed_bytes), advance) / round_time;
        }
    }

    void take_from_model(DataUse& use) const {
        const MissRates by_strides = use.traffic.rates;
        MissRates& rates = use.traffic.rates = modelled_rates(use.misses, *model_);
        const double per_round =
            loop_.shape != nullptr ? loop_.shape->accesses * ratio(use.misses.accesses, modelled_accesses_) : 1;
        // Bursts seldom see a whole pass over a large array, and can only guess where it comes from. Its size tells.
        if (use.stride != 0 && !use.is_unclear && by_strides.l2 >= 0.9 * by_strides.l1 && by_strides.l2 > 0 &&
            use.misses.oldest > use.misses.misses(0) / 2) {
            rates.l2 =
                std::clamp(ratio(use.misses.oldest, use.misses.accesses), rates.l2, std::max(rates.l1, rates.l2));
        }
        // An update's store hits the line that its load fetched. Rates go by the accesses that can miss.
        const double per_fetch = use.movement != Movement::stream && loop_.is_plain
                                     ? std::max(ratio(per_round, use.traffic.per_round), 1.0)
                                     : 1;
        for (const auto rate : {&MissRates::l1, &MissRates::l2, &MissRates::l1_conflicts, &MissRates::l2_conflicts,
                                &MissRates::first_tlb, &MissRates::page_walks, &MissRates::splits}) {
            rates.*rate *= per_fetch;
        }
        use.traffic.per_round = per_round / per_fetch;
        use.is_modelled = true;
        use.is_unclear = false;
    }

    StudiedLoop& loop_;
    const Tables& tables_;
    const ObjectMap& objects_;
    const CodeMeasure& measure_;
    RegularMisses regular_;
    const MissModel* model_ = nullptr;
    double footprint_ = 0;
    double modelled_accesses_ = 0;
    std::uint64_t modelled_samples_ = 0;
};

/// The hardware's levels take the model's place.
void take_from_hardware(DataUse& use, const Evidence& evidence, const CodeMeasure& measure) {
    MissRates& rates = use.traffic.rates;
    const CodeMeasure* const loads = evidence.loads();
    const Tally line = loads != nullptr ? loads->at_line_of(use.site) : Tally{};
    const bool is_of_stores = use.tally.stores > use.tally.loads;
    const bool goes_far =
        &measure == loads ? mostly_past_l2(use.tally, measure) : waits_past_l2(evidence, use.site, is_of_stores);
    if (goes_far && !is_from_other_cores(line)) {
        const double most =
            use.movement == Movement::stream ? ratio(std::max<std::uint64_t>(use.stride, 1), line_bytes) : 1;
        rates.l1 = rates.l2 = std::max(rates.l2, most);
        use.waits_for_sure = true;
        use.is_unclear = false;
    } else if (&measure == loads ? use.tally.has_levels() : !is_of_stores && loads_stay_near(evidence, use.site)) {
        rates.l2 = rates.l2_conflicts = 0;
        rates.l1 = 2 * line.l1_misses > line.loads ? rates.l1 : 0;
        use.is_unclear = false;
    }
    if (line.tlb_amount > 0 && line.loads >= samples_for_a_rate) {
        rates.page_walks = rates.l1 * ratio(line.tlb_miss_amount, line.tlb_amount);
    } else {
        // A file of perf's doesn't tell whether the data had huge pages.
        const bool knows_pages = evidence.profile().objects()[use.object].huge_page_share.has_value();
        rates.page_walks = knows_pages ? std::min(rates.page_walks, rates.l1) : 0;
    }
}

} // namespace

RegularMisses::Walk walk_of(const DataUse& use, const Tables& tables) {
    const std::uint64_t size =
        std::max<std::uint64_t>(use.used_bytes != 0 ? use.used_bytes : tables.sites[use.site].size, 1);
    RegularMisses::Walk walk{use.stride, use.footprint / std::max<std::uint64_t>(use.stride, 1), use.has_huge_pages};
    if (use.crosses_rows) {
        // Rows lie at no even pitch. Where their number is not known, the data is taken to be square.
        walk.elements =
            use.rounds != 0 ? use.rounds : static_cast<std::uint64_t>(std::sqrt(ratio(use.footprint, size)));
        walk.stride = ((use.footprint / std::max<std::uint64_t>(walk.elements, 1) / line_bytes) | 1) * line_bytes;
    }
    if (use.movement == Movement::column) {
        // A tile's loop ends long before its column does.
        walk.elements = use.rounds != 0 && use.rounds < walk.elements / 2 ? use.rounds : walk.elements;
        walk.drift = std::min(ratio(size, line_bytes), 1.0);
        walk.footprint = static_cast<double>(use.footprint);
    }
    return walk;
}

void find_rates(StudiedLoop& loop, const Profile& profile, const CodeMeasure& measure, const Evidence& evidence) {
    RateFinder(loop, profile, measure).find();
    if (evidence.loads() != nullptr || evidence.stores() != nullptr) {
        for (DataUse& use : loop.uses) {
            take_from_hardware(use, evidence, measure);
        }
    }
}

} // namespace memsample
