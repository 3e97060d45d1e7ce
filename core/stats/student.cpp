#include "stats/student.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace memsample {
namespace {

/// The chance that |t| is below sqrt(freedom) tan(angle). For whole degrees of freedom it is a finite series.
double chance_within(double angle, std::size_t freedom) {
    const bool is_odd = freedom % 2 != 0;
    double term = is_odd ? std::cos(angle) : 1;
    double sum = 0;
    for (std::size_t power = freedom % 2; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= std::cos(angle) * std::cos(angle) * static_cast<double>(power + 1) / static_cast<double>(power + 2);
    }
    return is_odd ? (angle + std::sin(angle) * sum) * 2 / std::numbers::pi : std::sin(angle) * sum;
}

} // namespace

double student_limit(double chance, std::size_t freedom) {
    freedom = std::clamp<std::size_t>(freedom, 1, 200);
    double low = 0;
    for (double high = std::numbers::pi / 2; high - low > 1e-9;) {
        const double middle = (low + high) / 2;
        (1 - chance_within(middle, freedom) > chance ? low : high) = middle;
    }
    return std::sqrt(static_cast<double>(freedom)) * std::tan(low);
}

} // namespace memsample
