#include "represent/routines.hpp"

#include "stats/median.hpp"

#include <algorithm>

namespace memsample {
namespace {

/// Where a routine has met nearly all its lines. One that never gets so far is taken whole.
std::size_t first_warm_strip(const std::vector<Strip>& strips, const std::vector<std::size_t>& own) {
    constexpr double harmless_share = 0.0005;
    std::uint64_t unseen = 0;
    std::ranges::for_each(own, [&](std::size_t index) { unseen += strips[index].unseen; });
    const double harmless = std::max(harmless_share * static_cast<double>(own.size() * Strip::full_rows) / 4,
                                     static_cast<double>(unseen) / 50);
    for (std::size_t skipped = 0; 4 * skipped < 3 * own.size(); ++skipped) {
        if (static_cast<double>(unseen) <= harmless) {
            return own[skipped];
        }
        unseen -= strips[own[skipped]].unseen;
    }
    return own.front();
}

/// A strip at either end of a stretch is partly another routine's, and must not be weighed up with this one.
void drop_edges(std::vector<std::size_t>& own, const std::vector<char>& chosen) {
    const auto is_edge = [&](std::size_t index) {
        return (index > 0 && chosen[index - 1] == 0) || (index + 1 < chosen.size() && chosen[index + 1] == 0);
    };
    if (3 * std::ranges::count_if(own, is_edge) <= 2 * std::ssize(own)) {
        std::erase_if(own, is_edge);
    }
}

Routine routine_of(const std::vector<Strip>& strips, const std::vector<char>& chosen, std::span<const double> times) {
    constexpr double few_unseen = 0.003;
    Routine routine;
    std::vector<std::size_t> own;
    for (std::size_t index = 0; index < strips.size(); ++index) {
        if (chosen[index] != 0) {
            routine.stretches += own.empty() || own.back() + 1 != index ? 1 : 0;
            routine.rows += strips[index].rows;
            own.push_back(index);
        }
    }
    const std::size_t first_warm = first_warm_strip(strips, own);
    std::erase_if(own, [=](std::size_t index) { return index < first_warm; });
    drop_edges(own, chosen);
    routine.typical_strips = own;
    std::vector<double> reaches;
    reaches.reserve(own.size());
    for (const std::size_t index : own) {
        routine.curve.add(strips[index].curve, ratio(1, own.size()));
        reaches.push_back(strips[index].reach);
    }
    routine.reach = median(reaches);
    // On a busy machine, many strips include time in which the thread did not run.
    std::ranges::sort(own, {}, [&](std::size_t index) { return times[index]; });
    routine.traced_time = times[own[own.size() / 3]];
    if (routine.curve.ratios.back() > few_unseen) {
        routine.known_lines = 0;
        for (std::size_t index = 0; index <= first_warm; ++index) {
            routine.known_lines += strips[index].unseen;
        }
    }
    return routine;
}

void keep_main_shares(std::map<std::uint64_t, double>& code) {
    constexpr std::size_t most_instructions = 256;
    std::vector<std::pair<std::uint64_t, double>> ranked(code.begin(), code.end());
    std::ranges::stable_sort(ranked, std::greater(), &std::pair<std::uint64_t, double>::second);
    ranked.resize(std::min(ranked.size(), most_instructions));
    double total = 0;
    std::ranges::for_each(ranked, [&](const auto& entry) { total += entry.second; });
    code.clear();
    for (const auto& [instruction, draws] : ranked) {
        code[instruction] = draws / total;
    }
}

/// The entry whose key is nearest to `key`, and no further than `reach` from it.
template <class Value>
const Value* nearest_in(const std::map<std::uint64_t, Value>& entries, std::uint64_t key, std::uint64_t reach) {
    const auto above = entries.lower_bound(key);
    const std::uint64_t up = above != entries.end() ? above->first - key : UINT64_MAX;
    const std::uint64_t down = above != entries.begin() ? key - std::prev(above)->first : UINT64_MAX;
    if (std::min(up, down) > reach) {
        return nullptr;
    }
    return up < down ? &above->second : &std::prev(above)->second;
}

} // namespace

bool Routine::shares_code_with(const Routine& other) const {
    constexpr double mostly = 0.7;
    double common = 0;
    for (const auto& [instruction, share] : code) {
        const auto found = other.code.find(instruction);
        common += found != other.code.end() ? std::min(share, found->second) : 0;
    }
    return common >= mostly;
}

Routines::Routines(const Strips& strips, const RoutineLabels& labels, const MarkerFinder& markers,
                   std::span<const double> times)
    : draws_(labels.count), granules_(strips.granules().begin(), strips.granules().end()) {
    std::ranges::sort(granules_);
    routines_.reserve(labels.count);
    const auto strips_of = [&labels](std::size_t number) {
        std::vector<char> chosen(labels.of_strips.size());
        std::ranges::transform(labels.of_strips, chosen.begin(), [=](std::uint8_t label) { return label == number; });
        return chosen;
    };
    for (std::size_t number = 0; number < labels.count; ++number) {
        routines_.push_back(routine_of(strips.all(), strips_of(number), times));
    }
    index_spots(strips, labels);
    for (std::size_t number = 0; number < labels.count; ++number) {
        routines_[number].marker = markers.find(strips_of(number), routines_[number].busiest.code);
    }
}

void Routines::describe_by_iterations(const Strips& strips, std::uint64_t begin, std::uint64_t end) {
    Routine& routine = routines_.front();
    routine.curve = strips.curve_of(begin, end);
    double far_rows = 0;
    double far_distances = 0;
    for (std::size_t index = begin / Strip::full_rows; index * Strip::full_rows < end; ++index) {
        const Strip& strip = strips.all()[index];
        far_rows += strip.curve.ratios.front();
        far_distances += strip.curve.ratios.front() * strip.reach;
    }
    routine.reach = ratio(far_distances, far_rows);
}

/// A spot belongs to the routine in whose strips it was drawn most.
void Routines::index_spots(const Strips& strips, const RoutineLabels& labels) {
    std::vector<std::uint32_t> votes(strips.spots().size() * labels.count);
    for (std::size_t index = 0; index < labels.of_strips.size(); ++index) {
        for (const Strip::Draws& draws : strips.all()[index].draws) {
            votes[draws.spot * labels.count + labels.of_strips[index]] += draws.count;
        }
    }
    const std::vector<std::uint64_t> draws = draws_by_spot(strips);
    std::vector<std::size_t> by_draws(draws.size());
    std::ranges::generate(by_draws, [next = std::size_t{0}]() mutable { return next++; });
    std::ranges::stable_sort(by_draws, {}, [&](std::size_t number) { return draws[number]; });
    for (const std::size_t number : by_draws) {
        const Spot& spot = strips.spots()[number];
        const auto own = std::span(votes).subspan(number * labels.count, labels.count);
        const auto routine = static_cast<std::uint8_t>(std::ranges::max_element(own) - own.begin());
        Instruction& instruction = instructions_[spot.code];
        instruction.draws += draws[number];
        instruction.routine = instruction.routines[spot.granule] = routine;
        draws_[routine] += draws[number];
        routines_[routine].busiest = spot;
        routines_[routine].code[spot.code] += static_cast<double>(draws[number]);
    }
    std::ranges::for_each(routines_, [](Routine& routine) { keep_main_shares(routine.code); });
}

bool Routines::has_touched(std::uint64_t address) const {
    return std::ranges::binary_search(granules_, address / granule_bytes);
}

const Routines::Instruction* Routines::instruction_of(const NativeSample& sample) const {
    // A sample on arithmetic belongs to the accesses around it.
    constexpr std::uint64_t reach_of_arithmetic = 256;
    return nearest_in(instructions_, sample.code, sample.is_access ? 0 : reach_of_arithmetic);
}

Routines::Match Routines::match(const NativeSample& sample) const {
    // An instruction that misses every cache can take a hundred times as long as one that hits.
    constexpr double least_share = 0.002;
    constexpr double draws_that_miss_no_granule = 6;
    const Instruction* const instruction = instruction_of(sample);
    if (instruction == nullptr) {
        return {};
    }
    std::uint8_t routine = instruction->routine;
    if (sample.address != 0) {
        const std::uint8_t* const near = nearest_in(instruction->routines, sample.address / granule_bytes, 1);
        const bool is_sparse = ratio(instruction->draws, instruction->routines.size()) < draws_that_miss_no_granule;
        if (near == nullptr && !(is_sparse && has_touched(sample.address))) {
            return {Fit::code, routine};
        }
        routine = near != nullptr ? *near : routine;
    }
    return {ratio(instruction->draws, draws_[routine]) < least_share ? Fit::minor : Fit::full, routine};
}

} // namespace memsample
