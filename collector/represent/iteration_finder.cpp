#include "represent/iteration_finder.hpp"

#include "support/units.hpp"

#include <algorithm>
#include <numeric>

namespace memsample {
namespace {

bool is_near(std::uint64_t rows, std::uint64_t usual) {
    constexpr std::uint64_t tolerance = 20;
    return tolerance * (std::max(rows, usual) - std::min(rows, usual)) <= usual;
}

struct Vote {
    std::uint64_t gap = 0;
    std::size_t regular_gaps = 0;
    std::uint64_t accesses = 0;
    const std::vector<std::uint64_t>* rows = nullptr;
};

/// The gap that most others are near to, and how many those are.
std::pair<std::uint64_t, std::size_t> usual_gap(const std::vector<std::uint64_t>& rows) {
    std::vector<std::uint64_t> gaps;
    gaps.reserve(rows.size());
    for (std::size_t index = 1; index < rows.size(); ++index) {
        gaps.push_back(rows[index] - rows[index - 1]);
    }
    std::ranges::sort(gaps);
    std::pair<std::uint64_t, std::size_t> best;
    for (std::size_t first = 0, end = 0; first < gaps.size(); ++first) {
        while (end < gaps.size() && is_near(gaps[end], gaps[first])) {
            ++end;
        }
        best = end - first > best.second ? std::pair(gaps[(first + end - 1) / 2], end - first) : best;
    }
    return best;
}

} // namespace

bool Iterations::is_usual(std::size_t index) const {
    return is_near(starts[index + 1] - starts[index], usual_rows);
}

void IterationFinder::add(std::span<const TraceSite> sites, std::span<const std::uint32_t> numbers,
                          std::span<const std::uint64_t> addresses) {
    // Shorter periods are those of inner loops.
    constexpr std::uint64_t shortest_period = 8192;
    std::vector<SiteReturns*> by_number(sites.size());
    std::ranges::transform(sites, by_number.begin(), [this](const TraceSite& site) { return &sites_[site.id]; });
    for (std::size_t row = 0; row < numbers.size(); ++row, ++rows_) {
        SiteReturns& site = *by_number[numbers[row]];
        const std::uint64_t address = addresses[row];
        site.anchor = site.accesses++ == 0 ? address : site.anchor;
        if (address == site.anchor) {
            if (++site.matches > 1 && rows_ - site.last_match >= shortest_period) {
                if (site.matches == 2) {
                    site.rows.push_back(site.last_match);
                }
                site.rows.push_back(rows_);
            }
            site.last_match = rows_;
        }
    }
}

Iterations IterationFinder::find() const {
    constexpr double least_support = 0.1;
    constexpr double least_cover = 0.5;
    std::vector<Vote> votes;
    for (const auto& [id, site] : sites_) {
        if (site.rows.size() >= 3 && ratio(site.rows.back() - site.rows.front(), rows_) >= least_cover) {
            // Half may have been disturbed.
            if (const auto [gap, count] = usual_gap(site.rows); count >= 2 && 2 * count + 1 >= site.rows.size() - 1) {
                votes.push_back({gap, count, site.accesses, &site.rows});
            }
        }
    }
    std::ranges::sort(votes, std::greater(), [](const Vote& vote) { return std::pair(vote.gap, vote.rows->front()); });
    for (auto first = votes.begin(); first != votes.end(); ++first) {
        const std::vector<Vote> alike(
            first, std::find_if(first, votes.end(), [&](const Vote& vote) { return !is_near(vote.gap, first->gap); }));
        const std::uint64_t support =
            std::accumulate(alike.begin(), alike.end(), std::uint64_t{0},
                            [](std::uint64_t sum, const Vote& vote) { return sum + vote.accesses; });
        if (ratio(support, rows_) < least_support) {
            continue;
        }
        // A site that runs once in an iteration is likely in the outer loop, where the program's own would start.
        const Vote lead = std::ranges::min(alike, {}, [](const Vote& vote) {
            return std::pair(vote.rows->size() - vote.regular_gaps, vote.accesses);
        });
        return {*lead.rows, lead.gap};
    }
    return {};
}

} // namespace memsample
