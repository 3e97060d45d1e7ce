#include "analysis/close_up.hpp"

#include "analysis/layout/address_axis.hpp"
#include "analysis/reuse/strides.hpp"
#include "profile/loop_map.hpp"

namespace memsample {
namespace {

template <class Key, class Value> Key key_of_largest(const std::map<Key, Value>& values) {
    return values.empty() ? Key{}
                          : std::ranges::max_element(values, {}, [](const auto& entry) { return entry.second; })->first;
}

/// The heaviest first. A loop weighs all its samples, but must have one with an address.
std::vector<Id> heaviest_loops(const LoopMap& loop_map, const std::vector<PatternUse>& uses, Id object,
                               std::size_t most) {
    std::map<Id, double> weights;
    std::vector<Id> loops;
    for (const PatternUse& use : uses) {
        if (object == 0 || use.object == object) {
            weights[loop_map.loop_of(use.site)] += use.weight;
            if (use.placed > 0) {
                loops.push_back(loop_map.loop_of(use.site));
            }
        }
    }
    std::ranges::sort(loops, std::greater(), [&](Id loop) { return std::pair(weights[loop], loop); });
    loops.erase(std::unique(loops.begin(), loops.end()), loops.end());
    loops.resize(std::min(loops.size(), most));
    return loops;
}

/// The site and the object in which the loop touches the most lines.
std::pair<Id, Id> widest_access(const LoopMap& loop_map, const LoopAccesses& found, Id object) {
    std::set<std::tuple<Id, Id, std::uint64_t>> touched;
    for (const SeenAccess& access : found.accesses) {
        if (loop_map.loop_of(access.site) == found.loop && (object == 0 || access.object == object)) {
            touched.emplace(access.site, access.object, access.address / line_bytes);
        }
    }
    std::map<std::pair<Id, Id>, std::size_t> lines;
    for (const auto& [site, own_object, line] : touched) {
        ++lines[{site, own_object}];
    }
    return key_of_largest(lines);
}

/// The site's own use of the object, or else the heaviest of its loop. Null if there is none.
const PatternUse* use_for(const LoopMap& loop_map, const std::vector<PatternUse>& uses, Id loop, Id site, Id object) {
    const PatternUse* heaviest = nullptr;
    for (const PatternUse& use : uses) {
        if (use.placed == 0 || loop_map.loop_of(use.site) != loop || (object != 0 && use.object != object)) {
            continue;
        }
        if (use.site == site) {
            return &use;
        }
        heaviest = heaviest != nullptr ? heaviest : &use;
    }
    return heaviest;
}

/// 0 unless most of the site's steps are alike.
std::int64_t usual_step(const std::vector<SeenAccess>& accesses, Id site) {
    std::map<std::int64_t, std::uint64_t> steps;
    Pattern pattern;
    std::uint64_t last = 0;
    for (const SeenAccess& access : accesses) {
        if (access.site != site) {
            continue;
        }
        if (last != 0) {
            ++steps[static_cast<std::int64_t>(access.address - last)];
            ++pattern.steps;
        }
        last = access.address;
    }
    pattern.stride = key_of_largest(steps);
    pattern.matches = steps[pattern.stride];
    return stride_of(pattern).value_or(0);
}

/// It starts at a sampled address, and stays within the sampled ones.
void sketch(LoopAccesses& found, const PatternUse& use) {
    const auto own = std::ranges::find(found.accesses, use.object, &SeenAccess::object);
    const std::uint64_t length = length_of(use.pattern.stride);
    SeenAccess next{use.pattern.stride > 0 ? use.low : use.last, use.site,
                    own != found.accesses.end() ? own->region : 0, use.object};
    found.accesses.resize(std::min<std::uint64_t>((use.last - use.low) / length, excerpt_accesses - 1) + 1);
    for (SeenAccess& access : found.accesses) {
        access = next;
        next.address += static_cast<std::uint64_t>(use.pattern.stride);
    }
}

/// Whether most stretches of a few rounds have more different lines in one set than it holds.
bool piles_up(const std::vector<std::uint64_t>& addresses, const SetUse& use) {
    const std::size_t stretch = 4 * use.ways + 16;
    std::size_t stretches = 0;
    std::size_t piled = 0;
    for (std::size_t start = 0; start + stretch <= addresses.size(); start += stretch, ++stretches) {
        std::map<std::uint64_t, std::set<std::uint64_t>> lines;
        bool overflows = false;
        for (const std::uint64_t address : std::span(addresses).subspan(start, stretch)) {
            std::set<std::uint64_t>& own = lines[use.set_of(address)];
            own.insert(address / line_bytes);
            overflows = overflows || own.size() > use.ways;
        }
        piled += overflows ? 1 : 0;
    }
    return 2 * piled > stretches;
}

std::uint64_t ways_of_first_cache(const Profile& profile) {
    const Cache cache = cache_at(profile.tables().caches, 1);
    return cache.ways != 0 ? cache.ways : ChosenCache::usual_ways;
}

/// Whether the code shows that one round of the loop has more lines in a set than that holds.
bool has_streams_in_one_set(const Profile& profile, Id site) {
    const LoopShape* const shape = loops_of(profile).shape_around(site);
    return shape != nullptr && shape->lines_at_one_place > ways_of_first_cache(profile);
}

SetUse use_of_sets(const Profile& profile, const CloseUp& close_up) {
    const Cache cache = cache_at(profile.tables().caches, 1);
    SetUse use{.ways = ways_of_first_cache(profile)};
    use.sets = std::max<std::uint64_t>(cache.size / line_bytes / use.ways, 1);
    std::vector<std::uint64_t> addresses;
    std::set<std::uint64_t> sets;
    std::set<std::uint64_t> lines;
    for (const SeenAccess& access : close_up.found.accesses) {
        if (loops_of(profile).loop_of(access.site) != close_up.found.loop) {
            continue;
        }
        addresses.push_back(access.address);
        if (access.object == close_up.object) {
            sets.insert(use.set_of(access.address));
            lines.insert(access.address / line_bytes);
        }
    }
    use.used_sets = sets.size();
    const bool uses_few = 4 * sets.size() <= use.sets && lines.size() > use.ways * sets.size();
    use.is_crowded = close_up.basis == CloseUp::Basis::samples ? has_streams_in_one_set(profile, close_up.site)
                                                               : uses_few || piles_up(addresses, use);
    return use;
}

} // namespace

CloseUp make_close_up(const Profile& profile, const Selection& selection, const CloseUpAim& aim, const Job& job) {
    constexpr std::size_t most_tried = 4;
    constexpr std::size_t most_offered = 16;
    const LoopMap& loop_map = loops_of(profile);
    const std::vector<PatternUse> uses = survey_patterns(profile, selection, nullptr, job.part(0, 0.5));
    const std::vector<Id> loops = aim.site != 0 ? std::vector{loop_map.loop_of(aim.site)}
                                                : heaviest_loops(loop_map, uses, aim.object, most_tried);
    CloseUp result{.streams = fittest_streams(profile, selection, Purpose::addresses)};
    for (const Id loop : heaviest_loops(loop_map, uses, 0, most_offered)) {
        result.choices.push_back(use_for(loop_map, uses, loop, 0, 0)->site);
    }
    if (loops.empty()) {
        return result;
    }
    if (result.streams.traits.has_distances) {
        result.found = find_loop_accesses(profile, selection, result.streams, loops, aim.object, job.part(0.5, 0.9));
    }
    if (result.found.accesses.empty()) {
        result.found.loop = loops.front();
        std::tie(result.site, result.object) = std::pair(aim.site, aim.object);
    } else {
        result.basis = CloseUp::Basis::recorded;
        std::tie(result.site, result.object) = widest_access(loop_map, result.found, aim.object);
    }
    const PatternUse* const use = use_for(loop_map, uses, result.found.loop, result.site, result.object);
    result.pattern = use != nullptr ? use->pattern : AccessPattern{};

    if (result.basis == CloseUp::Basis::none && use != nullptr) {
        std::tie(result.site, result.object) = std::pair(use->site, use->object);
        const StreamChoice sampled = fittest_streams(profile, selection, Purpose::waits);
        if (aim.takes_stand_ins && !sampled.traits.has_distances) {
            result.streams = sampled;
            result.found =
                find_loop_accesses(profile, selection, sampled, {loops.front()}, use->object, job.part(0.9, 1));
            std::erase_if(result.found.accesses,
                          [&](const SeenAccess& access) { return loop_map.loop_of(access.site) != loops.front(); });
            const bool has_any = std::ranges::count(result.found.accesses, use->object, &SeenAccess::object) > 0;
            result.basis = has_any ? CloseUp::Basis::samples : CloseUp::Basis::none;
        }
        // A sketch has one stream, and would hide that several meet in a set.
        if (result.basis == CloseUp::Basis::samples && use->pattern.stride != 0 &&
            !has_streams_in_one_set(profile, use->site)) {
            sketch(result.found, *use);
            result.basis = CloseUp::Basis::sketch;
        }
    }

    std::uint64_t step = length_of(result.pattern.stride);
    if (step == 0 && result.basis == CloseUp::Basis::recorded) {
        step = length_of(usual_step(result.found.accesses, result.site));
    }
    result.pitch = step >= shortest_row_bytes ? step : 0;
    result.set_use = use_of_sets(profile, result);
    return result;
}

std::vector<FoldedAccess> fold_into_rows(const Profile& profile, const CloseUp& close_up, std::uint64_t row_bytes) {
    std::vector<SeenAccess> own;
    std::ranges::copy_if(close_up.found.accesses, std::back_inserter(own),
                         [&](const SeenAccess& access) { return access.object == close_up.object; });
    const SeenAccess lowest = std::ranges::min(own, {}, &SeenAccess::address);
    const std::uint64_t origin = origin_of(profile, lowest.region, lowest.address, lowest.site);
    const std::uint64_t first_row = (lowest.address - origin) / row_bytes;
    std::vector<FoldedAccess> folded;
    folded.reserve(own.size());
    for (const SeenAccess& access : own) {
        const std::uint64_t offset = access.address - origin;
        folded.push_back({access, offset / row_bytes - first_row, offset % row_bytes});
    }
    return folded;
}

} // namespace memsample
