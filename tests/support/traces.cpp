#include "support/traces.hpp"

#include "codec/trace_encoder.hpp"
#include "scan/scan.hpp"

#include <cmath>
#include <list>

namespace memsample::test {

Chunk encode_trace(std::span<const TracedAccess> accesses, std::uint64_t elapsed, std::uint64_t step, Id thread) {
    TraceEncoder encoder(trace_stream, thread);
    encoder.mark_time(SessionBuilder::start + elapsed);
    for (const TracedAccess& access : accesses) {
        encoder.add(encoder.number_of(access.site, 0), access.address);
    }
    encoder.mark_time(SessionBuilder::start + elapsed + step * accesses.size());
    return encoder.finish();
}

void add_trace_stream(SessionBuilder& builder, Reduction reduction) {
    builder.writer().add(Stream{.id = trace_stream,
                                .source = Source::trace,
                                .unit = Unit::accesses,
                                .event = "accesses",
                                .period = 1,
                                .reduction = reduction});
}

Accesses read_trace(const Profile& profile, const Selection& selection, std::size_t most) {
    Accesses accesses;
    // Cancelling ends the scan early.
    std::stop_source enough;
    const auto take = [&](const Batch& batch) {
        for (std::size_t row = 0; row < batch.size && accesses.size() < most; ++row) {
            accesses.push_back({static_cast<Id>(batch[Field::site][row]), batch[Field::address][row]});
        }
        if (accesses.size() == most) {
            enough.request_stop();
        }
    };
    try {
        for_each_batch(profile, selection, fittest_streams(profile, selection), {{Field::site, Field::address}},
                       {enough.get_token()}, take);
    } catch (const Cancelled&) {
        return accesses;
    }
    return accesses;
}

std::vector<double> simulate_lru(const Accesses& accesses) {
    constexpr std::size_t caches = 15;
    struct Place {
        std::size_t level = caches;
        std::list<std::uint64_t>::iterator entry;
    };
    // Each level holds what the next larger cache has beyond the smaller ones, the latest first.
    std::array<std::list<std::uint64_t>, caches + 1> levels;
    std::unordered_map<std::uint64_t, Place> places;
    std::vector<double> misses(caches);
    for (const TracedAccess& access : accesses) {
        const auto [known, is_new] = places.try_emplace(access.address / 64);
        Place& place = known->second;
        if (is_new) {
            place.entry = levels.back().insert(levels.back().end(), known->first);
        }
        const std::size_t found = std::exchange(place.level, 0);
        levels[0].splice(levels[0].begin(), levels.at(found), place.entry);
        for (std::size_t level = 0; level < found; ++level) {
            ++misses[level];
            if (levels.at(level).size() > (level == 0 ? 64U : 32U << level)) {
                ++places[levels.at(level).back()].level;
                levels.at(level + 1).splice(levels.at(level + 1).begin(), levels.at(level),
                                            std::prev(levels.at(level).end()));
            }
        }
    }
    for (double& count : misses) {
        count /= static_cast<double>(accesses.size());
    }
    return misses;
}

double largest_difference(const std::vector<double>& one, const std::vector<double>& other) {
    double largest = 0;
    for (std::size_t index = 0; index < one.size(); ++index) {
        largest = std::max(largest, std::abs(one[index] - other.at(index)));
    }
    return largest;
}

} // namespace memsample::test
