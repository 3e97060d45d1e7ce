#include "analysis/layout/mappings.hpp"

#include "analysis/layout/object_footprints.hpp"
#include "profile/code_map.hpp"
#include "scan/cell_map.hpp"
#include "scan/scan.hpp"
#include "stats/used_bytes_map.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace memsample {
namespace {

constexpr std::size_t most_mappings = 16;
constexpr std::uint64_t most_slices = 16;
constexpr std::uint64_t most_periods = 32;
constexpr std::uint64_t samples_for_a_period = 400;

bool is_large_mapping(const DataObject& object, const Region& region) {
    return object.kind != ObjectKind::global && object.size >= large_mapping_bytes &&
           (region.kind == RegionKind::anonymous || region.kind == RegionKind::file ||
            region.kind == RegionKind::heap || region.kind == RegionKind::mapped_block);
}

struct MappingSurvey {
    Tally tally;
    std::uint64_t end = 0; ///< the highest offset that is mapped
    std::set<Id> regions;
    const WatchedObject* watched = nullptr;
};

/// The first scan finds which mappings have samples, and how many.
class PlacedCounter {
public:
    static Needs needs() { return {{Field::weight}, true}; }
    static bool takes_folded(TimeSpan /*times*/) { return true; }

    void add(const Batch& batch) {
        for (std::size_t row = 0; row < batch.size; ++row) {
            const std::uint64_t address = batch[Field::address][row];
            if (address != 0 || batch.objects[row] != 0) {
                cells_[{static_cast<Id>(batch[Field::site][row]), static_cast<Id>(batch[Field::region][row]),
                        static_cast<Id>(batch.objects[row])}]
                    .add(address, 0, batch[Field::weight][row], batch.repeats[row]);
            }
        }
    }

    void merge(const PlacedCounter& other) { cells_.merge(other.cells_); }

    /// By object. Heap blocks have names of their own, and count only `with_blocks`. `placed` gets all the samples that
    /// have an address or an object.
    std::map<Id, MappingSurvey> surveys(const Profile& profile, const std::vector<WatchedObject>& watched,
                                        bool with_blocks, Tally& placed) const {
        // A watched block or variable is a mapping too, and a cold one has no samples.
        std::map<Id, MappingSurvey> surveys;
        for (const WatchedObject& object : watched) {
            surveys[object.object].watched = &object;
        }
        cells_.for_each([&](const auto& key, const SiteSums& rows) {
            const auto [site, region_id, object] = key;
            const Region& region = profile.tables().regions[region_id];
            const Tally tally = rows.tally(profile.tables().sites[site]);
            placed += tally;
            const bool is_large_block =
                region.kind == RegionKind::block && region.end - region.start >= large_mapping_bytes;
            if (is_large_mapping(profile.objects()[object], region) || (with_blocks && is_large_block) ||
                (surveys.contains(object) && region.has_bounds())) {
                MappingSurvey& survey = surveys[object];
                survey.tally += tally;
                survey.end = std::max(survey.end, region.end - region.start + region.offset);
                survey.regions.insert(region.id);
            }
        });
        return surveys;
    }

private:
    CellMap<3, SiteSums> cells_; ///< by site, region and object
};

/// How one mapping is cut up, by offset and by time.
struct MappingGrid {
    std::uint64_t end = 0;
    unsigned slice_bits = 0;
    std::vector<std::uint64_t> period_ends;

    MappingGrid(const MappingSurvey& survey, Range time)
        : end(survey.end), slice_bits(static_cast<unsigned>(std::countr_zero(std::bit_ceil(
                               std::min(end, UINT64_MAX / 2) / most_slices + (end % most_slices != 0 ? 1 : 0))))) {
        // Samples are set beside the working set's intervals, where there are such.
        const std::vector<TouchedInterval>* const intervals =
            survey.watched != nullptr ? &survey.watched->intervals : nullptr;
        const std::uint64_t periods = std::clamp<std::uint64_t>(
            intervals != nullptr ? intervals->size() : survey.tally.samples / samples_for_a_period, 1, most_periods);
        for (std::uint64_t count = 1; count <= periods; ++count) {
            period_ends.push_back(intervals != nullptr ? (*intervals)[count * intervals->size() / periods - 1].time.end
                                                       : time.begin + count * ((time.end - time.begin) / periods));
        }
    }

    std::size_t period_at(std::uint64_t elapsed) const {
        return static_cast<std::size_t>(std::upper_bound(period_ends.begin(), period_ends.end() - 1, elapsed) -
                                        period_ends.begin());
    }
};

/// The second scan adds up the heaviest mappings' samples, by slice and by period.
class MappingCounter {
public:
    MappingCounter(const Profile& profile, const Mappings& mappings, const std::map<Id, MappingSurvey>& surveys,
                   Range time)
        : profile_(profile), time_(time), traits_(mappings.streams.traits),
          index_of_object_(profile.objects().size(), no_mapping), samples_(mappings.uses.size() * most_periods),
          used_(mappings.streams.traits) {
        for (const MappingUse& use : mappings.uses) {
            index_of_object_[use.object] = static_cast<std::uint8_t>(grids_.size());
            grids_.emplace_back(surveys.at(use.object), time);
            sampled_.push_back({UINT64_MAX, 0});
        }
    }

    /// Samples keep addresses for each instruction, which is too much to hold once for each lane.
    Needs needs() const {
        return {{Field::time, Field::weight}, true, traits_.has_distances ? Order::any : Order::thread};
    }
    bool takes_folded(TimeSpan times) const {
        return periods_of(profile_.elapsed(times.first)) == periods_of(profile_.elapsed(times.last));
    }

    void add(const Batch& batch) {
        const auto periods_at = [this](std::uint64_t time) { return periods_of(profile_.elapsed(time)); };
        batch.for_each_time_group(periods_at, [&](const Periods& periods, std::size_t first_row, std::size_t end_row) {
            for (std::size_t row = first_row; row < end_row; ++row) {
                if (const std::uint8_t index = index_of_object_[batch.objects[row]]; index != no_mapping) {
                    widen(sampled_[index], {batch[Field::time][row], batch[Field::time][row]});
                    add_row(index, periods[index], batch, row);
                }
            }
        });
    }

    void merge(MappingCounter& other) {
        slices_.merge(other.slices_);
        used_.merge(other.used_);
        for (std::size_t index = 0; index < sampled_.size(); ++index) {
            widen(sampled_[index], other.sampled_[index]);
        }
        std::ranges::transform(samples_, other.samples_, samples_.begin(), std::plus());
    }

    void fill(MappingUse& use) {
        const std::size_t index = index_of_object_[use.object];
        add_slices(use, index);
        const FlatMap<std::uint64_t, UsedBytes>& used = used_.settle();
        const std::vector<std::uint64_t>& ends = grids_[index].period_ends;
        for (std::size_t period = 0; period < ends.size(); ++period) {
            const std::uint64_t owner = index * most_periods + period;
            const std::uint64_t begin = period > 0 ? ends[period - 1] : time_.begin;
            MappingPeriod& own = use.periods.emplace_back(MappingPeriod{{begin, ends[period]}, samples_[owner]});
            if (const auto found = used.find(owner); found != used.end()) {
                own.hot = found->second.size(use.bytes, traits_);
            }
            use.whole.samples += own.samples;
        }
        use.whole.time = time_;
        use.sampled_time = {profile_.elapsed(sampled_[index].first), profile_.elapsed(sampled_[index].last) + 1};
    }

private:
    static constexpr std::uint8_t no_mapping = UINT8_MAX;
    /// By mapping.
    using Periods = std::array<std::uint8_t, most_mappings>;

    struct SliceSums {
        SiteSums rows;
        double votes = 0;

        void operator+=(const SliceSums& other) {
            rows += other.rows;
            votes += other.votes;
        }
    };

    static void widen(TimeSpan& span, TimeSpan more) {
        span = {std::min(span.first, more.first), std::max(span.last, more.last)};
    }

    Periods periods_of(std::uint64_t elapsed) const {
        Periods periods{};
        for (std::size_t index = 0; index < grids_.size(); ++index) {
            periods[index] = static_cast<std::uint8_t>(grids_[index].period_at(elapsed));
        }
        return periods;
    }

    void add_row(Id index, std::size_t period, const Batch& batch, std::size_t row) {
        const std::uint64_t owner = index * most_periods + period;
        const auto site = static_cast<Id>(batch[Field::site][row]);
        const std::uint64_t address = batch[Field::address][row];
        const std::uint64_t times = batch.repeats[row];
        samples_[owner] += times;
        if (address == 0) {
            used_.add_object_only(owner, site, times);
            return;
        }
        // An offset in the object is the same in every process.
        const Region& region = profile_.tables().regions[batch[Field::region][row]];
        const std::uint64_t offset = address - region.start + region.offset;
        used_.add_place(owner, site, offset, times);
        SliceSums& slice =
            slices_[{site, index << 8 | static_cast<Id>(std::min(offset >> grids_[index].slice_bits, most_slices))}];
        slice.rows.add(address, 0, batch[Field::weight][row], times);
        slice.votes += vote_of(batch[Field::weight][row]) * static_cast<double>(times);
    }

    void add_slices(MappingUse& use, std::size_t index) const {
        struct Gathered {
            Tally tally;
            std::map<std::string, double> functions;
        };
        const Tables& tables = profile_.tables();
        std::map<std::uint64_t, Gathered> slices;
        slices_.for_each([&](const auto& key, const SliceSums& sums) {
            if (const auto [site, place] = key; place >> 8 == index) {
                Gathered& slice = slices[place % 256];
                slice.tally += sums.rows.tally(tables.sites[site]);
                slice.functions[place_of(tables, site).label()] += sums.votes;
            }
        });
        const MappingGrid& grid = grids_[index];
        for (const auto& [number, slice] : slices) {
            use.slices.push_back({{number << grid.slice_bits, std::min((number + 1) << grid.slice_bits, grid.end)},
                                  slice.tally,
                                  {slice.functions.begin(), slice.functions.end()}});
            std::ranges::stable_sort(use.slices.back().functions, std::greater(),
                                     &std::pair<std::string, double>::second);
        }
    }

    const Profile& profile_;
    Range time_;
    StreamTraits traits_;
    std::vector<std::uint8_t> index_of_object_;
    std::vector<MappingGrid> grids_;
    std::vector<TimeSpan> sampled_;      ///< by mapping
    CellMap<2, SliceSums> slices_;       ///< by site, and by 256 times the mapping plus the slice
    std::vector<std::uint64_t> samples_; ///< by mapping and period
    UsedBytesMap used_;                  ///< likewise
};

std::vector<ResidentLook> looks_at(const Profile& profile, const std::set<Id>& regions, const MappingUse& use) {
    const Tables& tables = profile.tables();
    // A mapping that grows gets a new region at its old start.
    std::map<Id, std::map<std::uint64_t, std::uint64_t>> parts_by_process;
    std::map<Id, std::uint64_t> by_process;
    std::multiset<std::uint64_t> sums;
    std::vector<ResidentLook> looks;
    for (const Residency& look : tables.resident_history) {
        if (!regions.contains(look.id) || profile.elapsed(look.time) > use.whole.time.end) {
            continue;
        }
        const Region& region = tables.regions[look.id];
        const auto [sum, is_new] = by_process.try_emplace(region.process);
        if (!is_new) {
            sums.erase(sums.find(sum->second));
        }
        sum->second +=
            look.resident_bytes - std::exchange(parts_by_process[region.process][region.start], look.resident_bytes);
        sums.insert(sum->second);
        looks.push_back({profile.elapsed(look.time), std::min(*sums.rbegin(), use.bytes)});
    }
    return looks;
}

void add_residency(MappingUse& use, const Profile& profile, const std::set<Id>& regions) {
    use.looks = looks_at(profile, regions, use);
    for (MappingPeriod& period : use.periods) {
        const auto after = &period == &use.periods.back()
                               ? use.looks.end()
                               : std::ranges::upper_bound(use.looks, period.time.end, {}, &ResidentLook::elapsed);
        if (after != use.looks.begin()) {
            period.resident_bytes = std::prev(after)->bytes;
        }
        use.whole.resident_bytes = std::max(use.whole.resident_bytes, period.resident_bytes);
    }
}

void add_touches(MappingUse& use, const WatchedObject& watched) {
    use.whole.touched = {use.whole.time, watched.whole};
    for (MappingPeriod& period : use.periods) {
        period.touched = *std::ranges::find(watched.intervals, period.time.end,
                                            [](const TouchedInterval& one) { return one.time.end; });
        period.resident_bytes = period.touched->touched.resident_bytes;
        use.looks.push_back({period.time.end, period.touched->touched.resident_bytes});
    }
}

MappingUse use_of(const Profile& profile, Id object, const MappingSurvey& survey) {
    std::set<Id> processes;
    std::ranges::for_each(survey.regions, [&](Id id) { processes.insert(profile.tables().regions[id].process); });
    MappingUse use{object, profile.objects()[object].size, processes.size(), survey.tally};
    if (survey.watched != nullptr) {
        use.bytes = use.bytes != 0 ? use.bytes : survey.watched->bytes;
        use.processes = std::max<std::size_t>(use.processes, survey.watched->processes);
        use.whole.resident_bytes = survey.watched->whole.resident_bytes;
    }
    return use;
}

} // namespace

Mappings survey_mappings(const Profile& profile, const Selection& selection, const Job& job) {
    Mappings mappings{.streams = fittest_streams(profile, selection, Purpose::picture),
                      .watched = working_set_of(profile, selection)};
    mappings.streams.drops_made_up = true;
    constexpr double for_the_survey = 0.4;
    Scan scan(profile);
    const PlacedCounter& placed = scan.add(selection, mappings.streams, PlacedCounter());
    const auto planned_extents = plan_extents(scan, selection, fittest_streams(profile, selection));
    scan.run(job.part(0, for_the_survey));
    const std::map<Id, MappingSurvey> surveys =
        placed.surveys(profile, mappings.watched, !selection.object.empty(), mappings.placed);
    std::map<Id, ObjectExtent> extents = planned_extents();
    for (const auto& [object, survey] : surveys) {
        mappings.uses.push_back(use_of(profile, object, survey));
    }
    std::ranges::stable_sort(mappings.uses, std::greater(), [](const MappingUse& use) {
        return std::pair(use.whole.resident_bytes, use.tally.weight);
    });
    mappings.left_out = mappings.uses.size() - std::min(mappings.uses.size(), most_mappings);
    mappings.uses.resize(mappings.uses.size() - mappings.left_out);

    if (mappings.uses.empty()) {
        return mappings;
    }
    const MappingCounter blank(profile, mappings, surveys, selected_time(profile, selection));
    MappingCounter counter = scan_for(profile, selection, mappings.streams, blank, job.part(for_the_survey, 1));
    for (MappingUse& use : mappings.uses) {
        counter.fill(use);
        use.whole.hot = extents[use.object].used;
        if (const MappingSurvey& survey = surveys.at(use.object); survey.watched != nullptr) {
            add_touches(use, *survey.watched);
        } else {
            add_residency(use, profile, survey.regions);
        }
    }
    return mappings;
}

} // namespace memsample
