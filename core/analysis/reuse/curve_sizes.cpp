#include "analysis/reuse/curve_sizes.hpp"

namespace memsample {

std::vector<std::uint64_t> curve_sizes(const Tables& tables, std::uint64_t bytes) {
    constexpr std::uint64_t largest = std::uint64_t{1} << 40;
    const std::uint64_t last =
        std::min(std::max({256 * mib - 1, bytes, tables.caches.empty() ? 0 : tables.caches.back().size}), largest - 1);
    std::vector<std::uint64_t> sizes{smallest_curve_size};
    while (sizes.back() <= last) {
        sizes.insert(sizes.end(), {sizes.back() / 2 * 3, sizes.back() * 2});
    }
    return sizes;
}

} // namespace memsample
