#include "profile/neighbourhoods.hpp"

#include "profile/spread_reader.hpp"
#include "support/units.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace memsample {
namespace {

/// Stands for all instructions together.
constexpr Id any_instruction = UINT32_MAX;
constexpr std::size_t fewest_lines = 8;

struct Candidate {
    double share = 0; ///< of the bytes around the samples
    std::uint64_t blocks = 0;
    double seen_bytes = 0;
    double bytes = 0;

    std::map<std::uint64_t, const Neighbour*> cells; ///< the fullest snapshot of each
};

} // namespace

/// Of one instruction, in the neighbourhoods of one leader; or in all, under leader 0.
struct Neighbourhoods::Sightings {
    std::map<Id, std::uint64_t> samples_by_region;
    std::map<Id, std::uint64_t> hits_by_chain;              ///< in tracked blocks, under leader 0
    std::unordered_map<std::uint64_t, std::uint32_t> lines; ///< with their samples
    std::uint64_t line_samples = 0;                         ///< that `lines` was drawn from

    void add(Id region, std::uint64_t address) {
        constexpr std::size_t most_lines = 8192;
        ++samples_by_region[region];
        if (lines.size() < most_lines) {
            ++lines[address / line_bytes];
            ++line_samples;
        }
    }
};

Id Neighbourhoods::leader_of(Id region) const {
    const auto found = members_.find(region);
    return found != members_.end() ? found->second.front().call : 0;
}

void Neighbourhoods::gather(const Session& session, const HeapChains& chains, const Job& job,
                            std::map<std::pair<Id, Id>, Sightings>& all) const {
    constexpr std::uint64_t most_samples = 1'000'000;
    const Tables& tables = session.tables();
    const FieldSet fields{Field::site, Field::region, Field::address, Field::anchor};
    read_spread(session, session.sample_chunks(), fields, most_samples, job, [&](const Rows& rows) {
        for (std::size_t row = 0; row < rows.size; ++row) {
            const auto id = static_cast<Id>(rows[Field::region][row]);
            const Region& region = tables.regions[id];
            const Id instruction = instruction_of(rows[Field::site][row]);
            if (region.kind == RegionKind::small_blocks) {
                ++all[{instruction, 0}].hits_by_chain[chains.of_call(region.call)];
                ++all[{any_instruction, 0}].hits_by_chain[chains.of_call(region.call)];
            } else if (const Id leader = region.kind == RegionKind::neighbourhood ? leader_of(id) : 0; leader != 0) {
                for (const auto& key : {std::pair(instruction, Id{0}), std::pair(instruction, leader),
                                        std::pair(any_instruction, leader)}) {
                    all[key].add(id, std::max(rows[Field::address][row], rows[Field::anchor][row]));
                }
            }
        }
    });
}

Neighbourhoods::Guess Neighbourhoods::judge(const Sightings& sightings, const std::map<Id, std::uint64_t>& hits,
                                            std::uint64_t least_size) const {
    constexpr std::uint64_t fewest_blocks = 3;
    constexpr double negligible_share = 0.1;
    std::map<Id, Candidate> candidates;
    double samples = 0;
    for (const auto& [region, count] : sightings.samples_by_region) {
        const std::vector<Neighbour>& members = members_.at(region);
        const double bytes =
            std::accumulate(members.begin(), members.end(), 0.0, [](double sum, const Neighbour& member) {
                return sum + static_cast<double>(member.bytes);
            });
        samples += static_cast<double>(count);
        for (const Neighbour& member : members) {
            Candidate& candidate = candidates[member.call];
            candidate.share += static_cast<double>(count) * ratio(member.bytes, bytes);
            const Neighbour*& fullest = candidate.cells[cell_starts_.at(region)];
            fullest = fullest == nullptr || member.blocks > fullest->blocks ? &member : fullest;
        }
    }
    const auto lines = static_cast<double>(sightings.lines.size());
    std::vector<std::pair<double, Id>> left;
    std::uint64_t blocks_left = 0;
    for (auto& [chain, candidate] : candidates) {
        for (const auto& [start, member] : candidate.cells) {
            candidate.blocks += member->blocks;
            candidate.seen_bytes += static_cast<double>(member->seen_bytes);
            candidate.bytes += static_cast<double>(member->bytes);
        }
        const double size = ratio(candidate.seen_bytes, candidate.blocks);
        // Were they its blocks, some samples would have hit the tracked ones.
        const double expected_hits =
            lines * std::min(ratio(line_bytes, size), 1.0) * ratio(candidate.seen_bytes, candidate.bytes);
        const bool is_missed =
            expected_hits >= 8 && (!hits.contains(chain) || static_cast<double>(hits.at(chain)) < expected_hits / 10);
        // Did half of the samples go to so few lines, they would repeat.
        const double own_lines = candidate.bytes / line_bytes * (1 + ratio(2, candidate.blocks));
        const double half = static_cast<double>(sightings.line_samples) / 2;
        const double repeats = half + own_lines * std::expm1(-ratio(half, own_lines));
        const bool is_too_few = 2 * half - lines < repeats - 3 * std::sqrt(repeats) - 2;
        const bool is_stray = candidate.cells.size() < 3 && candidate.share < negligible_share * samples;
        if (size >= static_cast<double>(least_size) && !is_missed && !is_too_few && !is_stray) {
            left.emplace_back(candidate.share, chain);
            blocks_left += candidate.blocks;
        }
    }
    std::ranges::sort(left, std::greater());
    Guess guess;
    // A few hot blocks may be of a chain that left no trace.
    if (sightings.lines.size() >= fewest_lines && blocks_left >= fewest_blocks) {
        std::ranges::transform(left, std::back_inserter(guess), &std::pair<double, Id>::second);
    }
    return guess;
}

Neighbourhoods::Neighbourhoods(const Session& session, const HeapChains& chains, const Job& job) {
    const Tables& tables = session.tables();
    for (Neighbour neighbour : tables.neighbours) {
        neighbour.call = chains.of_call(neighbour.call);
        std::vector<Neighbour>& members = members_[neighbour.region];
        auto same = std::ranges::find(members, neighbour.call, &Neighbour::call);
        same = same != members.end() ? same : members.insert(same, {.call = neighbour.call});
        *same = {0, same->call, same->blocks + neighbour.blocks, same->seen_bytes + neighbour.seen_bytes,
                 same->bytes + neighbour.bytes};
        cell_starts_[neighbour.region] = tables.regions[neighbour.region].start;
    }
    if (members_.empty()) {
        return;
    }
    for (auto& [region, members] : members_) {
        std::ranges::stable_sort(members, std::greater(), &Neighbour::bytes);
    }
    std::map<std::pair<Id, std::uint64_t>, Id> first_sites;
    for (Id site = 0; site < tables.sites.size(); ++site) {
        instructions_.push_back(
            first_sites.try_emplace({tables.sites[site].module, tables.sites[site].offset}, site).first->second);
    }
    std::map<std::pair<Id, Id>, Sightings> all;
    gather(session, chains, job, all);
    std::map<Id, Guess> by_anyone;
    const std::map<Id, std::uint64_t>& all_hits = all[{any_instruction, 0}].hits_by_chain;
    for (auto pooled = all.upper_bound({any_instruction, 0}); pooled != all.end(); ++pooled) {
        by_anyone[pooled->first.second] = judge(pooled->second, all_hits, 0);
    }
    Guess overall;
    for (const auto& [key, sightings] : all) {
        const auto [instruction, leader] = key;
        if (instruction == any_instruction) {
            break;
        }
        const SiteType& typed = tables.site_types[instruction];
        const std::uint64_t least_size = !tables.members[typed.type].empty() ? tables.types[typed.type].size : 0;
        Guess guess = judge(sightings, all.at({instruction, 0}).hits_by_chain, least_size);
        if (leader == 0) {
            overall = std::move(guess);
            continue;
        }
        const auto holds_overall = [&](const auto& entry) {
            return std::ranges::count(members_.at(entry.first), overall.front(), &Neighbour::call) > 0;
        };
        // What the instruction touches elsewhere settles the edge of a structure.
        guess =
            overall.size() == 1 && std::ranges::any_of(sightings.samples_by_region, holds_overall) ? overall : guess;
        // An instruction with too few samples goes by all the others, unless it touches one of the few hot lines.
        const auto& all_lines = all.at({any_instruction, leader}).lines;
        const auto is_hot = [&](const auto& line) {
            return all_lines.contains(line.first) && all_lines.at(line.first) > 2;
        };
        if (guess.empty() && sightings.lines.size() < fewest_lines && std::ranges::none_of(sightings.lines, is_hot)) {
            guess = by_anyone[leader];
        }
        if (!guess.empty()) {
            guesses_[key] = std::move(guess);
        }
    }
}

} // namespace memsample
