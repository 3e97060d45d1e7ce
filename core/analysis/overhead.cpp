#include "analysis/overhead.hpp"

#include "support/units.hpp"

#include <algorithm>
#include <map>

namespace memsample {
namespace {

Spread spread_of(const std::vector<const Trial*>& trials, std::uint64_t Trial::*field, double scale = 1) {
    Spread spread{0, trials.empty() ? 0 : scale * static_cast<double>(trials.front()->*field)};
    for (const Trial* trial : trials) {
        const double value = scale * static_cast<double>(trial->*field);
        spread = {spread.mean + value / static_cast<double>(trials.size()), std::min(spread.least, value),
                  std::max(spread.most, value)};
    }
    return spread;
}

} // namespace

std::vector<ModeCost> compare_modes(const std::vector<Trial>& trials) {
    std::map<std::uint32_t, const Trial*> native;
    std::map<std::string_view, std::vector<const Trial*>> by_mode;
    std::vector<std::string_view> order;
    for (const Trial& trial : trials) {
        if (trial.mode == native_mode) {
            native[trial.round] = &trial;
        }
        if (!by_mode.contains(trial.mode)) {
            order.emplace_back(trial.mode);
        }
        by_mode[trial.mode].push_back(&trial);
    }
    std::vector<ModeCost> costs;
    for (const std::string_view mode : order) {
        std::vector<const Trial*>& own = by_mode[mode];
        const std::size_t failed = std::erase_if(own, [&](const Trial* trial) {
            const Trial* const baseline = native[trial->round];
            return baseline == nullptr || baseline->status != trial->status || baseline->time == 0 || trial->time == 0;
        });
        std::vector<double> ratios(own.size());
        std::ranges::transform(own, ratios.begin(),
                               [&](const Trial* trial) { return ratio(trial->time, native[trial->round]->time); });
        const bool is_ours = !own.empty() && own.front()->source != Source::other;
        costs.push_back({std::string(mode), own.size(), failed, mean_ratio(ratios),
                         spread_of(own, &Trial::time, to_seconds(1)), spread_of(own, &Trial::file_size),
                         spread_of(own, &Trial::peak_rss), is_ours ? std::optional(own.front()->source) : std::nullopt,
                         spread_of(own, &Trial::rate).mean, is_ours && mode.find('@') != std::string_view::npos});
    }
    return costs;
}

} // namespace memsample
