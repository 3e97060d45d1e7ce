#include "report/share_words.hpp"

#include <cmath>

namespace memsample {

std::string measure_text(const StreamChoice& streams) {
    const Weighing& weighing = streams.weighing;
    if (weighing.by_latency) {
        return weighing.is_wait() ? "the loads' wait" : "the stores' latency";
    }
    if (weighing.is_by_kind()) {
        return fmt::format("the sampled {}s", name_of(weighing.kind));
    }
    if (streams.traits.is_timed) {
        return "the sampled time";
    }
    if (streams.traits.sees_only_pages) {
        return "the page faults";
    }
    if (streams.traits.is_trace) {
        return "the traced accesses";
    }
    return streams.unit == Unit::accesses ? "the sampled accesses" : "the sampled events";
}

std::string speedup_text(Estimate speedup) {
    const int decimals = speedup.value < 1.3 ? 2 : static_cast<int>(speedup.value < 10);
    const auto text = [decimals](double factor, double (*round)(double)) {
        const double scale = std::pow(10, decimals);
        return fmt::format("{:.{}f}", round(factor * scale) / scale, decimals);
    };
    return fmt::format("{}x ({}-{}x)", text(speedup.value, std::round), text(speedup.low, std::floor),
                       text(speedup.high, std::ceil));
}

std::string range_text(Share share) {
    // The ends are rounded outwards, so that the range never claims more than is known.
    constexpr double rounding_error = 1e-9;
    return fmt::format("{:.0f}% ({:.0f}-{:.0f}%)", 100 * share.value, std::floor(100 * share.low + rounding_error),
                       std::ceil(std::max(100 * share.high - rounding_error, 0.0)));
}

std::string share_text(const MeasuredShare& measured) {
    const bool is_exact_count = measured.streams.traits.is_complete;
    return fmt::format("{} of {}", is_exact_count ? format_percent(measured.share.value) : range_text(measured.share),
                       measure_text(measured.streams));
}

} // namespace memsample
