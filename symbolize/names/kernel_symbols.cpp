#include "names/kernel_symbols.hpp"

#include "support/text.hpp"
#include "support/units.hpp"

#include <algorithm>
#include <fstream>

namespace memsample {

void KernelSymbols::load() {
    std::ifstream file(path_);
    // ADDRESS TYPE NAME, and a tab before any [MODULE].
    for (std::string line; std::getline(file, line);) {
        const std::size_t space = line.find(' ');
        if (space == std::string::npos || line.size() < space + 4 ||
            std::string_view("tTwW").find(line[space + 1]) == std::string::npos) {
            continue;
        }
        const std::string_view name = std::string_view(line).substr(space + 3);
        const std::uint64_t address = to_number(std::string_view(line).substr(0, space), 16).value_or(0);
        if (address != 0 && !name.starts_with("__pfx_")) {
            starts_.emplace_back(address, names_.size());
            names_.append(name.substr(0, name.find('\t'))).push_back('\0');
        }
    }
    std::ranges::sort(starts_);
}

bool KernelSymbols::are_hidden() {
    std::call_once(loaded_, [this] { load(); });
    return starts_.empty();
}

std::string KernelSymbols::name_at(std::uint64_t address) {
    // kallsyms gives no sizes, and lacks code that was loaded since.
    constexpr std::uint64_t longest_function = 64 * kib;
    if (are_hidden()) {
        return "";
    }
    const auto next = std::ranges::upper_bound(starts_, std::pair(address, SIZE_MAX));
    return next != starts_.begin() && address - next[-1].first < longest_function ? &names_[next[-1].second] : "";
}

} // namespace memsample
