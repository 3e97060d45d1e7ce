#include "codec/trace_rows.hpp"

#include "codec/trace_decoder.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace memsample {

TraceRows::TraceRows(const Chunk& chunk) : numbers(chunk.entry.rows), addresses(chunk.entry.rows) {
    TraceDecoder decoder(chunk.payload, chunk.entry.rows);
    head = decoder.head();
    for (std::size_t row = 0; row < numbers.size();) {
        row += decoder.next(&numbers[row], &addresses[row]);
    }
}

std::vector<std::uint16_t> TraceRows::sizes(const SiteAccesses& sites) const {
    std::vector<std::uint16_t> by_number(head.sites.size());
    std::ranges::transform(head.sites, by_number.begin(),
                           [&](const TraceSite& site) { return sites.at(site.id).size; });
    return by_number;
}

std::vector<Id> TraceRows::regions(std::size_t begin, std::size_t end) const {
    std::vector<Id> found(end - begin);
    RowRegions(head).find(numbers, addresses, begin, std::span(found));
    return found;
}

TraceEncoder TraceRows::excerpt(std::size_t begin, std::size_t end, const std::vector<char>& hidden) const {
    struct SiteState {
        std::uint32_t number = UINT32_MAX;
        std::uint64_t region = UINT64_MAX;
    };
    TraceEncoder encoder(head.stream, head.thread);
    encoder.reserve(end - begin);
    std::vector<SiteState> sites(head.sites.size());
    const std::vector<Id> of_rows = regions(begin, end);
    std::unordered_set<Id> touched;
    for (std::size_t row = begin; row < end; ++row) {
        SiteState& site = sites[numbers[row]];
        if (site.number == UINT32_MAX) {
            site.number = encoder.number_of(head.sites[numbers[row]].id, head.sites[numbers[row]].code_base);
        }
        const bool is_hidden = !hidden.empty() && hidden[numbers[row]] != 0;
        const Id region = of_rows[row - begin];
        if (!is_hidden && std::exchange(site.region, region) != region) {
            touched.insert(region);
        }
        encoder.add(site.number, is_hidden ? 0 : addresses[row]);
    }

    const auto moved = [&](std::size_t row) { return static_cast<std::uint32_t>(std::max(row, begin) - begin); };
    TraceHead& cut = encoder.head();
    for (const Placement& place : head.placements) {
        if (place.row < end && touched.contains(place.region)) {
            cut.placements.push_back({moved(place.row), place.start, place.end, place.region});
        }
    }
    if (begin > 0) {
        cut.marks.push_back({0, head.time_at(begin)});
    }
    for (const TimeMark& mark : head.marks) {
        // Of two marks at the end, the second begins the next stretch.
        const bool has_end = !cut.marks.empty() && cut.marks.back().row == moved(end);
        if ((mark.row > begin || begin == 0) && mark.row <= end && !has_end) {
            cut.marks.push_back({moved(mark.row), mark.time, mark.lapse});
        }
    }
    if (cut.marks.empty() || cut.marks.back().row != moved(end)) {
        cut.marks.push_back({moved(end), head.time_at(end)});
    }
    return encoder;
}

} // namespace memsample
