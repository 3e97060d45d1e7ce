#include "support/number_list.hpp"

#include "support/error.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace memsample {

std::vector<std::uint32_t> parse_number_list(std::string_view text) {
    constexpr std::uint64_t most = 1 << 20;
    // pidof parts its numbers with spaces, and pgrep with lines.
    std::string list(trim(text));
    if (list.find_first_of(",-") == std::string::npos) {
        std::ranges::replace_if(
            list, [](char letter) { return letter == ' ' || letter == '\n'; }, ',');
    }
    std::vector<std::uint32_t> numbers;
    for (const std::string& part : split(list, ',')) {
        if (trim(part).empty()) {
            continue;
        }
        const std::size_t dash = part.find('-');
        const auto first = to_number(trim(std::string_view(part).substr(0, dash)));
        const auto last = dash == std::string::npos ? first : to_number(trim(std::string_view(part).substr(dash + 1)));
        if (!first || !last || *first > *last || *last > INT32_MAX) {
            throw Error("'{}' is not a number or a range of them, as in 0,2-3", trim(part));
        }
        if (numbers.size() + (*last - *first) >= most) {
            throw Error("a list may have at most {} numbers", most);
        }
        for (std::uint64_t number = *first; number <= *last; ++number) {
            numbers.push_back(static_cast<std::uint32_t>(number));
        }
    }
    if (numbers.empty()) {
        throw Error("the list is empty; give numbers as in 0,2-3");
    }
    std::ranges::sort(numbers);
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
    return numbers;
}

std::string format_number_list(const std::vector<std::uint32_t>& numbers, std::size_t most_runs) {
    std::vector<std::string> runs;
    for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
        if (runs.size() == most_runs) {
            runs.emplace_back("...");
            break;
        }
        while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) {
            ++last;
        }
        runs.push_back(first == last ? std::to_string(numbers[first])
                                     : fmt::format("{}-{}", numbers[first], numbers[last]));
    }
    return join(runs, ",");
}

} // namespace memsample
