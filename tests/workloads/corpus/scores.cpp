// Does long work on each of some scattered records. The fix prefetches the later ones.
#include "corpus.h"

#include <vector>

KERNEL uint64_t score(uint64_t value) {
    uint64_t sum = 0;
    for (uint64_t round = 0; round < 60; ++round) {
        sum += (value + round) ^ (value >> (round & 7));
    }
    return sum;
}

template <bool Prefetches> KERNEL uint64_t score_all(const uint64_t* records, const std::vector<uint32_t>& picks) {
    constexpr size_t ahead = 8;
    uint64_t sum = 0;
    for (size_t index = 0; index + ahead < picks.size(); ++index) {
        if (Prefetches) {
            __builtin_prefetch(&records[picks[index + ahead]]);
        }
        sum += score(records[picks[index]]);
    }
    return sum;
}

int main(int argc, char** argv) {
    const size_t count = 24 << 20;
    const auto* const records = static_cast<uint64_t*>(pages(count * sizeof(uint64_t), 1));
    std::vector<uint32_t> picks(4'000'000);
    uint64_t state = 1;
    for (uint32_t& pick : picks) {
        pick = next_random(&state) % count;
    }
    printf("%lu\n", argc > 1 ? score_all<true>(records, picks) : score_all<false>(records, picks));
}
