#include "represent/sample_windows.hpp"

#include "stats/periodicity.hpp"
#include "support/hash.hpp"
#include "support/units.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {
namespace {

constexpr std::size_t kept_windows = 3;
constexpr std::size_t samples_a_window = 300;

using Held = std::span<const HeldSample>;

std::uint64_t time_of(const HeldSample& held) {
    return held.sample[Field::time];
}

void add_to(Sketch& sketch, const HeldSample& held) {
    for (const std::uint64_t feature : {scramble(held.code), scramble(~held.sample[Field::region])}) {
        sketch.at(feature % sketch.size()) += feature >> 63 != 0 ? 1 : -1;
    }
}

/// The times at which iterations start; none if there is no period.
std::vector<std::uint64_t> iteration_starts(Held samples) {
    constexpr std::size_t samples_a_step = 4;
    const std::uint64_t start = time_of(samples.front());
    const std::uint64_t step = (time_of(samples.back()) - start) / (samples.size() / samples_a_step) + 1;
    std::vector<Sketch> sketches((time_of(samples.back()) - start) / step + 1);
    for (const HeldSample& held : samples) {
        add_to(sketches[(time_of(held) - start) / step], held);
    }
    std::vector<std::uint64_t> starts;
    for (const double at : find_periodicity(sketches).value_or(Periodicity{}).starts) {
        starts.push_back(start + static_cast<std::uint64_t>(at) * step);
    }
    return starts;
}

Sketch mix_of(Held samples) {
    Sketch mix{};
    std::ranges::for_each(samples, [&](const HeldSample& held) { add_to(mix, held); });
    std::ranges::for_each(mix, [&](float& sum) { sum /= static_cast<float>(samples.size()); });
    return mix;
}

struct Candidate {
    DetailWindow window;
    double oddness = 0; ///< of its mix of code and data
};

} // namespace

std::vector<DetailWindow> pick_sample_windows(Held samples) {
    const auto window_of = [](Held part, std::uint64_t iterations, std::uint64_t length) {
        return DetailWindow{.start = time_of(part.front()),
                            .end = time_of(part.back()),
                            .rows = part.size(),
                            .iterations = iterations,
                            .period = iterations != 0 ? length / iterations : 0};
    };
    if (samples.size() <= (kept_windows + 1) * samples_a_window) {
        return {window_of(samples, 0, 0)};
    }
    std::vector<std::uint64_t> starts = iteration_starts(samples);
    const bool has_period = starts.size() > kept_windows;
    if (!has_period) {
        starts.clear();
        for (std::size_t index = 0; index < samples.size(); index += samples_a_window) {
            starts.push_back(time_of(samples[index]));
        }
    }
    const std::size_t steps = has_period ? (samples_a_window * starts.size() - 1) / samples.size() + 1 : 1;

    const Sketch usual = mix_of(samples);
    std::vector<Candidate> candidates;
    for (std::size_t index = 0; index + steps < starts.size(); index += steps) {
        const Held part(std::ranges::lower_bound(samples, starts[index], {}, time_of),
                        std::ranges::lower_bound(samples, starts[index + steps], {}, time_of));
        if (part.empty()) {
            continue;
        }
        const std::uint64_t length = starts[index + steps] - starts[index];
        Candidate& candidate = candidates.emplace_back(Candidate{window_of(part, has_period ? steps : 0, length)});
        for (std::size_t feature = 0; const float share : mix_of(part)) {
            candidate.oddness += std::abs(share - usual.at(feature++));
        }
        // A slowed stretch takes longer for as many iterations, or for as many samples.
        candidate.oddness = candidate.oddness / 4 + std::log(static_cast<double>(length));
    }
    std::ranges::sort(candidates, {}, &Candidate::oddness);
    std::vector<DetailWindow> windows;
    for (const Candidate& candidate : std::span(candidates).first(std::min(candidates.size(), kept_windows))) {
        windows.push_back(candidate.window);
    }
    std::ranges::sort(windows, {}, &DetailWindow::start);
    return windows.empty() ? std::vector{window_of(samples.first(samples_a_window), 0, 0)} : windows;
}

} // namespace memsample
