#include "support/near_names.hpp"

#include "support/text.hpp"

#include <algorithm>
#include <numeric>

namespace memsample {
namespace {

std::size_t edit_distance(std::string_view left, std::string_view right) {
    std::vector<std::size_t> row(right.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : left) {
        std::size_t diagonal = row[0]++;
        for (std::size_t column = 1; column < row.size(); ++column) {
            const std::size_t replaced = diagonal + (letter != right[column - 1] ? 1 : 0);
            diagonal = row[column];
            row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
        }
    }
    return row.back();
}

} // namespace

NearNames::NearNames(std::string_view wanted) : wanted_(lower_case(wanted)) {
    std::erase(wanted_, '*');
}

void NearNames::consider(std::string_view name) {
    constexpr std::size_t most_names = 4;
    const std::size_t most_edits = wanted_.size() / 3 + 1;
    const std::size_t scope = wanted_.find("::") == std::string::npos ? name.rfind("::") : std::string::npos;
    const std::string own = lower_case(scope != std::string::npos ? name.substr(scope + 2) : name);
    const bool has_near_length = own.size() <= wanted_.size() + most_edits && wanted_.size() <= own.size() + most_edits;
    std::size_t distance = has_near_length ? edit_distance(wanted_, own) : SIZE_MAX;
    distance = own.find(wanted_) != std::string::npos ? std::min(distance, most_edits) : distance;
    if (distance <= most_edits && !name.empty()) {
        nearest_.emplace(distance, name);
        if (nearest_.size() > most_names) {
            nearest_.erase(std::prev(nearest_.end()));
        }
    }
}

std::string NearNames::suggestion() const {
    std::vector<std::string> names;
    for (const auto& [distance, name] : nearest_) {
        names.push_back(name);
    }
    return names.empty() ? "" : (names.size() > 1 ? "; the nearest are " : "; the nearest is ") + join(names, ", ");
}

} // namespace memsample
