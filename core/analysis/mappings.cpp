#include "analysis/mappings.hpp"

#include "analysis/code_map.hpp"
#include "analysis/cursor.hpp"
#include "analysis/heatmap.hpp"
#include "analysis/used_bytes.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace memsample {
namespace {

constexpr std::size_t most_mappings = 16;
constexpr std::uint64_t most_slices = 16;
constexpr std::uint64_t most_windows = 32;
constexpr std::uint64_t samples_for_a_window = 400;

using Offset = std::optional<std::uint64_t>;

/// Gives each sample that has an address or an object. The former has its offset in its object, which is the same in
/// every process.
template <class Take>
void for_each_placed(const Profile& profile, const Selection& selection, const StreamChoice& streams, const Job& job,
                     Take take) {
    for (Cursor cursor(profile, selection, streams, {{Field::time, Field::weight}, true}, job);
         const Batch* batch = cursor.next();) {
        for (std::size_t row = 0; row < batch->size; ++row) {
            const Region& region = profile.tables().regions[(*batch)[Field::region][row]];
            if (const std::uint64_t address = (*batch)[Field::address][row]; address != 0) {
                take(*batch, row, region, Offset(address - region.start + region.offset));
            } else if (batch->objects[row] != 0) {
                take(*batch, row, region, Offset());
            }
        }
    }
}

bool is_large_mapping(const DataObject& object, const Region& region) {
    return object.kind != ObjectKind::global && object.size >= large_mapping_bytes &&
           (region.kind == RegionKind::anonymous || region.kind == RegionKind::file ||
            region.kind == RegionKind::heap || region.kind == RegionKind::mapped_block);
}

struct MappingSurvey {
    Tally tally;
    std::uint64_t end = 0; ///< the highest offset that is mapped
    std::set<Id> regions;
};

/// What one mapping's samples add up to.
class MappingCounter {
public:
    MappingCounter(const MappingSurvey& survey, Range time)
        : time_(time), slice_bytes_(std::bit_ceil(std::min(survey.end, UINT64_MAX / 2) / most_slices +
                                                  (survey.end % most_slices != 0 ? 1 : 0))),
          end_(survey.end),
          windows_(std::clamp<std::uint64_t>(survey.tally.samples / samples_for_a_window, 1, most_windows)) {}

    void add(Offset offset, std::uint64_t elapsed, const Site& site, std::uint64_t weight, Source source) {
        if (offset) {
            Slice& slice = slices_[std::min(*offset / slice_bytes_, most_slices)];
            slice.tally.add(site, 1, 0, weight);
            slice.sites[site.id] += vote_of(weight);
        }
        const double place = ratio(elapsed - std::min(elapsed, time_.begin), time_.end - time_.begin);
        for (Window* const window :
             {&whole_, &windows_[std::min(static_cast<std::size_t>(place * static_cast<double>(windows_.size())),
                                          windows_.size() - 1)]}) {
            ++window->samples;
            if (offset) {
                window->used.add(source, site.id, *offset);
            } else {
                window->used.add_object_only(site.id);
            }
        }
    }

    void fill(MappingUse& use, const Tables& tables) const {
        for (const auto& [index, slice] : slices_) {
            std::map<std::string, double> functions;
            for (const auto& [site, weight] : slice.sites) {
                functions[place_of(tables, site).label()] += weight;
            }
            use.slices.push_back({{index * slice_bytes_, std::min((index + 1) * slice_bytes_, end_)},
                                  slice.tally,
                                  {functions.begin(), functions.end()}});
            std::ranges::stable_sort(use.slices.back().functions, std::greater(),
                                     &std::pair<std::string, double>::second);
        }
        use.whole = {time_, whole_.samples, whole_.used.resolve(use.bytes)};
        const std::uint64_t length = (time_.end - time_.begin) / windows_.size();
        for (std::uint64_t begin = time_.begin; const Window& window : windows_) {
            use.windows.push_back({{begin, begin + length}, window.samples, window.used.resolve(use.bytes)});
            begin += length;
        }
    }

private:
    struct Slice {
        Tally tally;
        std::map<Id, double> sites;
    };
    struct Window {
        std::uint64_t samples = 0;
        UsedBytes used;
    };

    Range time_;
    std::uint64_t slice_bytes_;
    std::uint64_t end_;
    std::map<std::uint64_t, Slice> slices_;
    std::vector<Window> windows_;
    Window whole_;
};

void add_residency(MappingUse& use, const Profile& profile, const std::set<Id>& regions) {
    const Tables& tables = profile.tables();
    // A mapping that grows gets a new region at its old start.
    std::map<Id, std::map<std::uint64_t, std::uint64_t>> resident;
    auto look = tables.resident_history.begin();
    for (MappingWindow& window : use.windows) {
        for (; look != tables.resident_history.end() &&
               (profile.elapsed(look->time) <= window.time.end || &window == &use.windows.back()) &&
               profile.elapsed(look->time) <= use.whole.time.end;
             ++look) {
            if (regions.contains(look->id)) {
                resident[tables.regions[look->id].process][tables.regions[look->id].start] = look->resident_bytes;
            }
        }
        for (const auto& [process, pieces] : resident) {
            std::uint64_t sum = 0;
            std::ranges::for_each(pieces, [&](const auto& piece) { sum += piece.second; });
            window.resident_bytes = std::max(window.resident_bytes.value_or(0), std::min(sum, use.bytes));
        }
        use.whole.resident_bytes = std::max(use.whole.resident_bytes, window.resident_bytes);
    }
}

} // namespace

Mappings survey_mappings(const Profile& profile, const Selection& selection, const Job& job) {
    const Tables& tables = profile.tables();
    Mappings mappings{fittest_streams(profile, selection, Purpose::picture)};
    mappings.streams.drops_made_up = true;
    std::map<Id, MappingSurvey> surveys;
    for_each_placed(profile, selection, mappings.streams, job,
                    [&](const Batch& batch, std::size_t row, const Region& region, Offset offset) {
                        const Site& site = tables.sites[batch[Field::site][row]];
                        mappings.placed.add(site, offset ? 1 : 0, 0, batch[Field::weight][row]);
                        if (is_large_mapping(profile.objects()[batch.objects[row]], region)) {
                            MappingSurvey& survey = surveys[static_cast<Id>(batch.objects[row])];
                            survey.tally.add(site, offset ? 1 : 0, 0, batch[Field::weight][row]);
                            survey.end = std::max(survey.end, region.end - region.start + region.offset);
                            survey.regions.insert(region.id);
                        }
                    });
    for (const auto& [object, survey] : surveys) {
        std::set<Id> processes;
        std::ranges::for_each(survey.regions, [&](Id id) { processes.insert(tables.regions[id].process); });
        mappings.uses.push_back({object, profile.objects()[object].size, processes.size(), survey.tally});
    }
    std::ranges::stable_sort(mappings.uses, std::greater(), [](const MappingUse& use) { return use.tally.weight; });
    mappings.left_out = mappings.uses.size() - std::min(mappings.uses.size(), most_mappings);
    mappings.uses.resize(mappings.uses.size() - mappings.left_out);

    std::map<std::uint64_t, MappingCounter> counters;
    for (const MappingUse& use : mappings.uses) {
        counters.try_emplace(use.object, surveys[use.object], selected_time(profile, selection));
    }
    for_each_placed(profile, selection, mappings.streams, job,
                    [&](const Batch& batch, std::size_t row, const Region& /*region*/, Offset offset) {
                        if (const auto counter = counters.find(batch.objects[row]); counter != counters.end()) {
                            counter->second.add(offset, profile.elapsed(batch[Field::time][row]),
                                                tables.sites[batch[Field::site][row]], batch[Field::weight][row],
                                                mappings.streams.source);
                        }
                    });
    for (MappingUse& use : mappings.uses) {
        counters.at(use.object).fill(use, tables);
        add_residency(use, profile, surveys[use.object].regions);
    }
    return mappings;
}

} // namespace memsample
