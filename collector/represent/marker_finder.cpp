#include "represent/marker_finder.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {
namespace {

/// Touches that come close together, as those of a stencil's pass over a byte do.
struct Visit {
    std::uint64_t row = 0;
    double touches = 0;
};

std::vector<Visit> visits_of(const std::vector<std::uint64_t>& touches) {
    std::vector<Visit> visits;
    for (const std::uint64_t row : touches) {
        if (visits.empty() || row - visits.back().row >= Strip::full_rows) {
            visits.push_back({row});
        }
        ++visits.back().touches;
    }
    return visits;
}

/// Whether the chosen strips are one stretch, with both its ends inside the probe, and `row` lies in it or beside it.
bool marks_the_only_stretch(const std::vector<char>& chosen, std::uint64_t row) {
    const auto first = std::ranges::find(chosen, 1);
    const auto end = std::find(first, chosen.end(), 0);
    if (first == chosen.begin() || end == chosen.end() || std::find(end, chosen.end(), 1) != chosen.end()) {
        return false;
    }
    const auto strip = chosen.begin() + static_cast<std::ptrdiff_t>(row / Strip::full_rows);
    return strip >= first - 1 && strip <= end;
}

} // namespace

void MarkerFinder::Candidate::touch(std::uint64_t row) {
    constexpr std::size_t most_touches = 65'536;
    is_too_busy = is_too_busy || touches.size() == most_touches;
    if (!is_too_busy) {
        touches.push_back(row);
    }
}

void MarkerFinder::add(const SurveyedRows& rows, std::span<const std::uint64_t> pcs) {
    note_rare_code(rows, pcs);
    note_data(rows, pcs);
    rows_ += rows.distances.size();
    unwatch_the_busy();
}

void MarkerFinder::note_rare_code(const SurveyedRows& rows, std::span<const std::uint64_t> pcs) {
    constexpr std::size_t most_in_a_chunk = 256;
    std::vector<Candidate*> rare;
    rare.reserve(pcs.size());
    for (std::size_t number = 0; number < pcs.size(); ++number) {
        Candidate& candidate =
            code_.try_emplace(pcs[number], Candidate{pcs[number], rows.codes[number], true}).first->second;
        rare.push_back(candidate.is_too_busy ? nullptr : &candidate);
    }
    std::vector<std::size_t> counts(pcs.size());
    for (std::size_t row = 0; row < rows.distances.size(); ++row) {
        const std::uint32_t number = rows.accesses.numbers[row];
        Candidate* const candidate = rare[number];
        if (candidate == nullptr) {
            continue;
        }
        // An instruction with two operands in memory has two rows, and runs once.
        if (row == 0 || rare[rows.accesses.numbers[row - 1]] != candidate) {
            candidate->touch(rows_ + row);
        }
        if (++counts[number] > most_in_a_chunk) {
            *candidate = {.is_too_busy = true};
            rare[number] = nullptr;
        }
    }
}

void MarkerFinder::watch(const Candidate& candidate) {
    // An access may begin in the line before.
    watched_lines_.set(candidate.address / line_bytes % watched_lines_.size());
    watched_lines_.set((candidate.address / line_bytes - 1) % watched_lines_.size());
}

void MarkerFinder::unwatch_the_busy() {
    constexpr std::uint64_t fewest_rows_a_touch = 1000;
    watched_lines_.reset();
    for (Candidate& candidate : data_) {
        candidate.is_too_busy = candidate.is_too_busy || candidate.touches.size() > rows_ / fewest_rows_a_touch;
        if (!candidate.is_too_busy) {
            watch(candidate);
        }
    }
}

/// Only a line that is new to the probe becomes a candidate, so that all its touches are known.
void MarkerFinder::discover(Discoveries& discoveries, std::uint64_t address) {
    constexpr std::size_t most_candidates = 256;
    constexpr std::size_t candidates_by_chance = 15;
    constexpr std::array<std::uint64_t, 4> chosen_counts{48, 1000, 20'000, 200'000};
    const std::uint64_t step = address - std::exchange(discoveries.address, address);
    const bool is_strided = std::exchange(discoveries.step, step) == step;
    const std::uint64_t count = ++discoveries.count;
    const bool is_wanted = is_strided
                               ? std::ranges::count(chosen_counts, count) > 0
                               : count >= chosen_counts[1] && discoveries.by_chance.size() < candidates_by_chance;
    if (!is_wanted || data_.size() == most_candidates) {
        return;
    }
    if (!is_strided) {
        discoveries.by_chance.push_back(data_.size());
    }
    watch(data_.emplace_back(Candidate{.address = address, .is_by_chance = !is_strided}));
}

void MarkerFinder::note_data(const SurveyedRows& rows, std::span<const std::uint64_t> pcs) {
    std::vector<Discoveries*> discoveries(pcs.size());
    std::ranges::transform(pcs, discoveries.begin(), [this](std::uint64_t pc) { return &discoveries_[pc]; });
    for (std::size_t row = 0; row < rows.distances.size(); ++row) {
        const std::uint64_t address = rows.accesses.addresses[row];
        if (rows.distances[row] == DistanceCounter::first_touch) {
            discover(*discoveries[rows.accesses.numbers[row]], address);
        }
        if (!watched_lines_[address / line_bytes % watched_lines_.size()]) {
            continue;
        }
        const std::uint16_t size = rows.accesses.sizes[rows.accesses.numbers[row]];
        for (Candidate& candidate : data_) {
            if (candidate.address - address < size) {
                candidate.touch(rows_ + row);
            }
        }
    }
}

std::optional<Marker> MarkerFinder::judge(const Candidate& candidate, const std::vector<char>& chosen,
                                          const std::vector<double>& rows_before) {
    constexpr double doubt_of_one_pass = 0.25;
    constexpr std::size_t fewest_visits_by_chance = 8;
    const std::vector<Visit> visits = visits_of(candidate.touches);
    if (candidate.is_too_busy || visits.size() < (candidate.is_by_chance ? fewest_visits_by_chance : 1)) {
        return std::nullopt;
    }
    const double all_rows = rows_before.back();
    if (visits.size() == 1) {
        if (!marks_the_only_stretch(chosen, visits.front().row)) {
            return std::nullopt;
        }
        return Marker{candidate.address, candidate.is_code, all_rows / visits.front().touches, 1.2 * doubt_of_one_pass};
    }
    const auto rows_until = [&](const Visit& visit) {
        const std::size_t strip = visit.row / Strip::full_rows;
        return rows_before[strip] + static_cast<double>(chosen[strip] != 0 ? visit.row % Strip::full_rows : 0);
    };
    const double rows = rows_until(visits.back()) - rows_until(visits.front());
    if (rows == 0) {
        return std::nullopt;
    }
    const double rows_a_touch = rows / (static_cast<double>(candidate.touches.size()) - visits.back().touches);
    double squared_errors = 0;
    double longest = 0;
    for (std::size_t index = 0; index + 1 < visits.size(); ++index) {
        const double between = rows_until(visits[index + 1]) - rows_until(visits[index]);
        squared_errors += std::pow(between - rows_a_touch * visits[index].touches, 2);
        longest = std::max(longest, between);
    }
    // The rows before the first visit and after the last belong to passes that the probe has cut.
    const double unmarked = std::max(all_rows - rows - 2 * longest, 0.0) / all_rows;
    return Marker{candidate.address, candidate.is_code, rows_a_touch,
                  std::sqrt(squared_errors) / rows + 2 * unmarked +
                      doubt_of_one_pass / static_cast<double>(visits.size() - 1),
                  candidate.is_by_chance};
}

/// What speaks against a candidate beside the doubt in its rows, on the same scale.
double MarkerFinder::drawback_of(const Candidate& candidate, double rows_a_touch, std::uint64_t busiest_code) {
    // A touch takes the program microseconds, which blurs its samples, so a busy marker can be watched only briefly.
    const double of_cost = std::min(6000 / rows_a_touch, 0.2) + 1000 / rows_a_touch;
    // An array may be freed, or swapped with another.
    constexpr double of_data = 0.03;
    // Code elsewhere, as in a library's locks, may have run beside the routine only by chance.
    constexpr double of_coincidence = 0.2;
    constexpr std::uint64_t function_bytes = 1024;
    if (!candidate.is_code) {
        return of_cost + of_data;
    }
    const bool is_near = candidate.code - busiest_code + function_bytes <= 2 * function_bytes;
    return of_cost + (is_near ? 0 : ratio(of_coincidence, candidate.touches.size()));
}

std::optional<Marker> MarkerFinder::find(const std::vector<char>& chosen, std::uint64_t busiest_code) const {
    std::vector<double> rows_before(chosen.size() + 1);
    for (std::size_t strip = 0; strip < chosen.size(); ++strip) {
        const std::uint64_t rows = std::min(Strip::full_rows, rows_ - strip * Strip::full_rows);
        rows_before[strip + 1] = rows_before[strip] + static_cast<double>(chosen[strip] != 0 ? rows : 0);
    }
    std::optional<Marker> best;
    constexpr double worst_usable_score = 0.55;
    double best_score = worst_usable_score;
    const auto consider = [&](const Candidate& candidate) {
        const std::optional<Marker> marker = judge(candidate, chosen, rows_before);
        if (!marker) {
            return;
        }
        const double score = marker->doubt + drawback_of(candidate, marker->rows_a_touch, busiest_code);
        if (score < best_score) {
            best_score = score;
            best = marker;
        }
    };
    for (const Candidate& candidate : data_) {
        if (!candidate.is_by_chance) {
            consider(candidate);
        }
    }
    // Of bytes that are touched at random, the one that looks best has only been lucky. The middle one is typical.
    for (const auto& [pc, discoveries] : discoveries_) {
        std::vector<std::size_t> ranked = discoveries.by_chance;
        std::ranges::stable_sort(ranked, {}, [this](std::size_t index) { return data_[index].touches.size(); });
        if (!ranked.empty()) {
            consider(data_[ranked[ranked.size() / 2]]);
        }
    }
    for (const auto& [pc, candidate] : code_) {
        consider(candidate);
    }
    return best;
}

} // namespace memsample
