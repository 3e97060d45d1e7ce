#include "os/tlbs.hpp"

#include "support/page_size.hpp"

#include <algorithm>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace memsample {
namespace {

/// Intel has a subleaf for each TLB. Those of one level that hold pages of one size add up.
std::vector<Tlb> intel_tlbs(const Cpuid& cpuid) {
    constexpr std::uint32_t leaf = 0x18;
    constexpr std::uint32_t most_subleaves = 32;
    constexpr std::uint32_t for_data = 1;
    constexpr std::uint32_t unified = 3;
    constexpr std::uint32_t for_loads = 4;
    std::vector<Tlb> tlbs;
    const std::uint32_t last_subleaf = std::min(cpuid(leaf, 0)[0], most_subleaves);
    for (std::uint32_t subleaf = 0; subleaf <= last_subleaf; ++subleaf) {
        const std::array<std::uint32_t, 4> words = cpuid(leaf, subleaf);
        const std::uint32_t type = words[3] & 0x1f;
        const std::uint32_t ways = words[1] >> 16;
        for (const std::uint32_t size_bit : {1U, 2U}) {
            if ((type != for_data && type != unified && type != for_loads) || (words[1] & size_bit) == 0) {
                continue;
            }
            const Tlb own{words[3] >> 5 & 7, size_bit == 1 ? smallest_page_bytes : huge_page_bytes, ways * words[2],
                          ways};
            const auto known = std::ranges::find_if(
                tlbs, [&](const Tlb& tlb) { return tlb.level == own.level && tlb.page_bytes == own.page_bytes; });
            if (known == tlbs.end()) {
                tlbs.push_back(own);
            } else {
                known->entries += own.entries;
                known->ways += own.ways;
            }
        }
    }
    return tlbs;
}

/// AMD has a leaf for each level, with huge pages in eax and small ones in ebx. The model gives them 8 ways, since it
/// would take long to search a fully associative one.
std::vector<Tlb> amd_tlbs(const Cpuid& cpuid) {
    constexpr std::uint32_t ways = 8;
    const std::array<std::uint32_t, 4> first = cpuid(0x8000'0005, 0);
    const std::array<std::uint32_t, 4> second = cpuid(0x8000'0006, 0);
    // From Zen 5 on, a flag says that the second level's size counts in units of 32.
    const std::uint32_t unit = (cpuid(0x8000'0021, 0)[0] >> 14 & 1) != 0 ? 32 : 1;
    std::vector<Tlb> tlbs{{1, smallest_page_bytes, first[1] >> 16 & 0xff, ways},
                          {1, huge_page_bytes, first[0] >> 16 & 0xff, ways},
                          {2, smallest_page_bytes, unit * (second[1] >> 16 & 0xfff), ways},
                          {2, huge_page_bytes, unit * (second[0] >> 16 & 0xfff), ways}};
    // An emulator makes up figures, with 255 entries in the first level. No core of today has so small a second one.
    constexpr std::uint32_t fewest_in_second = 1024;
    const bool is_real = tlbs[0].entries != 0 && tlbs[0].entries != 0xff && tlbs[2].entries >= fewest_in_second;
    return is_real ? tlbs : std::vector<Tlb>();
}

} // namespace

std::vector<Tlb> tlbs_from(const Cpuid& cpuid) {
    const std::vector<Tlb> tlbs = intel_tlbs(cpuid);
    return tlbs.empty() ? amd_tlbs(cpuid) : tlbs;
}

std::vector<Tlb> read_tlbs() {
    return tlbs_from([]([[maybe_unused]] std::uint32_t leaf, [[maybe_unused]] std::uint32_t subleaf) {
        std::array<std::uint32_t, 4> words{};
#ifdef __x86_64__
        __get_cpuid_count(leaf, subleaf, words.data(), &words[1], &words[2], &words[3]);
#endif
        return words;
    });
}

} // namespace memsample
