#include "advice/penalties.hpp"

#include "locality/machine.hpp"
#include "support/hash.hpp"

#include <cmath>
#include <numbers>

namespace memsample {
namespace {

/// Normal and uniform numbers that don't depend on the standard library's version.
class Dice {
public:
    double uniform() { return (static_cast<double>(scramble(++count_) >> 11) + 0.5) * 0x1p-53; }
    /// A factor whose logarithm has this standard deviation.
    double factor(double deviation) {
        const double length = std::sqrt(-2 * std::log(uniform()));
        return std::exp(deviation * length * std::cos(2 * std::numbers::pi * uniform()));
    }

private:
    std::uint64_t count_ = 0;
};

} // namespace

Penalties penalties_of(const Tables& tables) {
    const Calibration measured = tables.calibration.value_or(Calibration{});
    const auto time = [](std::uint64_t picoseconds, double typical) {
        return picoseconds != 0 ? ratio(picoseconds, 1000) : typical;
    };
    const auto line_time = [](std::uint64_t rate, double typical_gigabytes) {
        return line_bytes / (rate != 0 ? ratio(rate, second) : typical_gigabytes);
    };
    // A large L3 has many cores, and one of them seldom gets more than this.
    const std::uint64_t usual_l3 = std::min(cache_at(tables.caches, 3).size / 2, 8 * mib);
    constexpr double atomic_on_zen = 0.4;
    return {.cycle = time(measured.cycle, 0.33),
            .l2_latency = time(measured.l2_latency, 5),
            .l3_latency = time(measured.l3_latency, 25),
            .ram_latency = time(measured.ram_latency, 110),
            .page_walk = time(measured.page_walk, 15),
            .split_access = std::max(time(measured.split_access, 0.25), 0.1),
            .page_fault = time(measured.page_fault, 1000),
            .l2_line = line_time(measured.l2_bandwidth, 50),
            .l3_line = line_time(measured.l3_bandwidth, 22),
            .ram_line = line_time(measured.ram_bandwidth, 14),
            .usable_l3_bytes = static_cast<double>(measured.usable_l3_bytes != 0 ? measured.usable_l3_bytes : usual_l3),
            .atomic_factor = tables.run.cpu_model.find("AMD") != std::string::npos ? atomic_on_zen : 1};
}

std::vector<Case> draw_cases(const Tables& tables) {
    constexpr std::size_t count = 200;
    // Machines differ by a factor of two either way. One that was measured still varies with its load.
    const double doubt = tables.calibration ? 0.2 : 0.35;
    const Penalties usual = penalties_of(tables);
    Dice dice;
    std::vector<Case> cases(count, Case{usual});
    for (Case& one : cases) {
        for (const auto cost : {&Penalties::l2_latency, &Penalties::l3_latency, &Penalties::ram_latency,
                                &Penalties::page_walk, &Penalties::split_access, &Penalties::page_fault,
                                &Penalties::l2_line, &Penalties::l3_line, &Penalties::ram_line}) {
            one.penalties.*cost *= dice.factor(doubt);
        }
        one.penalties.usable_l3_bytes *= dice.factor(2 * doubt);
        one.penalties.cycle *= dice.factor(doubt / 2);
        one.core = dice.factor(0.25);
        one.overlap = dice.factor(0.3);
        one.pace = dice.factor(0.15);
        // Mended code mostly gains a little beyond the model, as it also leaves more of the caches to the rest.
        one.gain = 1.06 * dice.factor(0.15);
        one.luck = {dice.uniform(), dice.uniform()};
    }
    return cases;
}

double FactorRange::at(double luck) const {
    return best == worst ? best : best * std::pow(worst / best, skew == 1 ? luck : std::pow(luck, 1 / skew));
}

void add_by_case(TimeByCase& sum, const TimeByCase& more) {
    sum.resize(std::max(sum.size(), more.size()));
    std::ranges::transform(more, sum, sum.begin(), std::plus());
}

} // namespace memsample
