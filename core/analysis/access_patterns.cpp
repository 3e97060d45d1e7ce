#include "analysis/access_patterns.hpp"

#include "analysis/address_progress.hpp"
#include "analysis/reuse/strides.hpp"
#include "profile/loop_map.hpp"

namespace memsample {
namespace {

class PatternCounter {
public:
    PatternCounter(const Profile& profile, const Phases* phases)
        : places(profile.tables()), profile_(profile), phases_(phases) {}

    static Needs needs() {
        return {.fields = {Field::time, Field::weight}, .objects = true, .draw = Draw{32, 1 << 21}};
    }
    bool takes_folded(TimeSpan times) const { return stretch_at(times.first) == stretch_at(times.last); }

    void add(const Batch& batch) {
        const auto group_of = [this](std::uint64_t time) { return stretch_at(time); };
        batch.for_each_time_group(group_of, [&](std::size_t stretch, std::size_t first_row, std::size_t end_row) {
            const std::uint32_t phase = has_phases() ? phases_->stretches[stretch].phase : 0;
            for (std::size_t row = first_row; row < end_row; ++row) {
                add_row(phase, batch, row);
            }
        });
        if (places.has_strides()) {
            places.add(batch);
        }
    }

    void merge(const PatternCounter& other) {
        cells.merge(other.cells);
        places.merge(other.places);
    }

    CellMap<4, PatternUse> cells; ///< by phase, site, object and process
    StridePlaces places;

private:
    bool has_phases() const { return phases_ != nullptr && !phases_->stretches.empty(); }
    std::size_t stretch_at(std::uint64_t time) const {
        return has_phases() ? phases_->stretch_at(profile_.elapsed(time)) : 0;
    }

    void add_row(std::uint32_t phase, const Batch& batch, std::size_t row) {
        PatternUse& use = cells[{phase, static_cast<Id>(batch[Field::site][row]), static_cast<Id>(batch.objects[row]),
                                 profile_.tables().regions[batch[Field::region][row]].process}];
        // A store beside the wait of loads weighs nothing, but has a pattern too.
        const auto weight = static_cast<double>(std::max<std::uint64_t>(batch[Field::weight][row], 1));
        use.weight += weight * static_cast<double>(batch.repeats[row]) * batch.stands_for;
        if (const std::uint64_t address = batch[Field::address][row]; address != 0) {
            use.placed += batch.repeats[row];
            use.low = std::min(use.low, address);
            use.last = std::max(use.last, address);
        }
    }

    const Profile& profile_;
    const Phases* phases_;
};

void give_patterns(const Profile& profile, std::vector<PatternUse>& uses) {
    const Tables& tables = profile.tables();
    std::map<InstructionKey, InstructionFacts> instructions;
    for (const PatternUse& use : uses) {
        instructions[instruction_of(tables, use.site)].add(tables, use.site);
    }
    for (PatternUse& use : uses) {
        const InstructionFacts& facts = instructions[instruction_of(tables, use.site)];
        Movement movement = facts.movement(tables.sites[use.site].size);
        // A local variable is elsewhere at each depth of calls, but that scatters nothing.
        const bool is_local = profile.objects()[use.object].kind == ObjectKind::stack && facts.was_studied;
        if (movement == Movement::scattered && (is_local || stride_of(tables.patterns[use.site]) == 0)) {
            movement = Movement::fixed;
        }
        use.pattern = {movement, movement != Movement::links ? facts.stride() : 0,
                       facts.was_studied || movement != Movement::scattered};
    }
}

void find_columns(const Profile& profile, const StridePlaces& places, std::vector<PatternUse>& uses) {
    std::map<std::pair<Id, std::uint64_t>, std::vector<PatternUse*>> by_loop_and_stride;
    for (PatternUse& use : uses) {
        if (use.pattern.movement == Movement::strided) {
            by_loop_and_stride[{loops_of(profile).loop_of(use.site), length_of(use.pattern.stride)}].push_back(&use);
        }
    }
    for (const auto& [key, alike] : by_loop_and_stride) {
        std::set<Id> sites;
        std::set<Id> objects;
        for (const PatternUse* const use : alike) {
            sites.insert(use->site);
            objects.insert(use->object);
        }
        if (walks_columns(profile, {key.second, alike.front()->site, alike.front()->object, sites, objects}, places)) {
            std::ranges::for_each(alike, [](PatternUse* use) { use->pattern.movement = Movement::column; });
        }
    }
}

/// A loop that takes a few steps and then starts elsewhere has a stride in its code, but sweeps nothing. Its measured
/// steps show that, or else samples that lie further apart than it could have come.
bool keeps_starting_afresh(const Profile& profile, const PatternUse& use, const Motion& motion) {
    constexpr double quickest_round = 0.125; // in nanoseconds, with room for chance
    constexpr std::uint64_t short_run_bytes = 4 * kib;
    if (const Pattern& measured = profile.tables().patterns[use.site]; !pattern_text(measured).empty()) {
        return !stride_of(measured);
    }
    const LoopShape* const shape = loops_of(profile).shape_around(use.site);
    const std::uint64_t advance = length_of(profile.tables().loop_shapes[use.site].advance);
    // Several long streams in one object would seem to jump too, so the loop must be one that may end soon.
    if (shape == nullptr || advance == 0 ||
        (shape->branches <= 1 && (shape->rounds == 0 || shape->rounds > short_run_bytes / advance))) {
        return false;
    }
    const AddressProgress progress = progress_of(motion, use.pattern.stride < 0);
    return progress.rate == 0 &&
           progress.usual_jump > static_cast<double>(advance) * progress.usual_time / quickest_round;
}

/// The code of the innermost loop is not the whole truth, and the way from sample to sample can overrule it.
void follow_samples(const Profile& profile, const std::map<std::pair<Id, Id>, Motion>& motions, bool are_timed,
                    std::vector<PatternUse>& uses) {
    std::map<std::pair<Id, Id>, Motion> by_loop_and_object;
    for (const auto& [key, motion] : motions) {
        by_loop_and_object[{loops_of(profile).loop_of(key.first), key.second}] += motion;
    }
    std::map<std::pair<Id, Id>, bool> go_in_order;
    for (PatternUse& use : uses) {
        const std::pair key(loops_of(profile).loop_of(use.site), use.object);
        const Motion& motion = by_loop_and_object[key];
        if (use.pattern.movement == Movement::stream &&
            keeps_starting_afresh(profile, use, are_timed ? motion : Motion{})) {
            use.pattern = {Movement::scattered, 0, true};
        } else if (!use.pattern.is_known) {
            const auto [in_order, is_new] = go_in_order.try_emplace(key);
            in_order->second = is_new ? progress_of(motion, false).rate > 0 : in_order->second;
            use.pattern = in_order->second ? AccessPattern{Movement::stream, 0, true} : use.pattern;
        }
    }
}

/// `uses` are the heaviest first. None if they are too few to tell.
std::optional<PhasePattern> sum_up(const std::vector<const PatternUse*>& uses) {
    constexpr std::uint64_t fewest_samples = 5;
    constexpr double good_part = 0.25;
    PatternUse all;
    std::vector<PatternUse> kinds;
    for (const PatternUse* const use : uses) {
        all += *use;
        const auto kind = std::ranges::find_if(kinds, [&](const PatternUse& other) {
            return other.pattern.movement == use->pattern.movement && other.pattern.is_known == use->pattern.is_known;
        });
        if (kind == kinds.end()) {
            kinds.push_back(*use);
        } else {
            *kind += *use;
        }
    }
    if (all.placed < fewest_samples) {
        return std::nullopt;
    }
    std::ranges::stable_sort(kinds, std::greater(), &PatternUse::weight);
    PhasePattern result{kinds.front().pattern, std::nullopt, kinds.front().site};
    if (kinds.size() > 1 && kinds[0].pattern.is_known && kinds[1].pattern.is_known &&
        kinds[1].weight >= good_part * all.weight) {
        result.besides = kinds[1].pattern;
    }
    return result;
}

} // namespace

void PatternUse::operator+=(const PatternUse& other) {
    weight += other.weight;
    placed += other.placed;
    low = std::min(low, other.low);
    last = std::max(last, other.last);
}

std::vector<PatternUse> survey_patterns(const Profile& profile, const Selection& selection, const Phases* phases,
                                        const Job& job) {
    // Bursts add the instructions and the columns that sparse samples missed, but must not outweigh those.
    constexpr double part_of_bursts = 0.01;
    const StreamChoice streams = fittest_streams(profile, selection);
    const StreamChoice densest = fittest_streams(profile, selection, Purpose::addresses);
    Scan scan(profile);
    PatternCounter& counter = scan.add(selection, streams, PatternCounter(profile, phases));
    PatternCounter* const of_bursts = densest.traits.is_censored && !streams.traits.is_censored
                                          ? &scan.add(selection, densest, PatternCounter(profile, phases))
                                          : nullptr;
    StreamChoice evenly = streams;
    evenly.ignore_latencies();
    const Motions* const motions =
        streams.traits.has_distances ? nullptr : &scan.add(selection, evenly, Motions(profile, true));
    scan.run(job);
    if (of_bursts != nullptr) {
        const auto weight_of = [](const PatternCounter& sums) {
            double weight = 0;
            sums.cells.for_each([&](const auto& /*key*/, const PatternUse& use) { weight += use.weight; });
            return std::max(weight, 1.0);
        };
        const double scale = part_of_bursts * weight_of(counter) / weight_of(*of_bursts);
        for (std::size_t index = 0; index < of_bursts->cells.size(); ++index) {
            of_bursts->cells.at(index).weight *= scale;
        }
        counter.merge(*of_bursts);
    }

    std::vector<PatternUse> uses;
    counter.cells.for_each([&](const auto& key, const PatternUse& sums) {
        uses.push_back({key[0], key[1], key[2], key[3], sums.weight, sums.placed, sums.low, sums.last});
    });
    std::ranges::stable_sort(uses, std::greater(), &PatternUse::weight);
    give_patterns(profile, uses);
    find_columns(profile, counter.places, uses);
    follow_samples(profile, motions != nullptr ? motions->all() : std::map<std::pair<Id, Id>, Motion>(),
                   streams.traits.is_timed, uses);
    return uses;
}

PatternMap map_patterns(const Profile& profile, const Selection& selection, const Job& job) {
    const std::vector<PatternUse> uses = survey_patterns(profile, selection, &phases_of(profile, job.quiet()), job);
    PatternMap map;
    std::map<std::tuple<std::uint32_t, Id, Id>, std::vector<const PatternUse*>> grouped;
    for (const PatternUse& use : uses) {
        map.by_site_and_object.try_emplace({use.site, use.object}, use.pattern);
        grouped[{use.phase, use.process, use.object}].push_back(&use);
    }
    for (const auto& [key, own] : grouped) {
        if (const std::optional<PhasePattern> pattern = sum_up(own)) {
            map.in_phases[key] = *pattern;
        }
    }
    return map;
}

} // namespace memsample
