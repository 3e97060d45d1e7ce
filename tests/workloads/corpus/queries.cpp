// Scans one large column for each of many queries. The fix answers them all block by block.
#include "corpus.h"

#include <algorithm>
#include <vector>

KERNEL int count_above(const int* values, size_t count, int limit) {
    int found = 0;
    for (size_t index = 0; index < count; ++index) {
        found += values[index] > limit ? 1 : 0;
    }
    return found;
}

int main(int argc, char** argv) {
    const std::vector<int> values(32 << 20, 20);
    const size_t block = argc > 1 ? 4096 : values.size();
    long found = 0;
    for (size_t start = 0; start < values.size(); start += block) {
        for (int limit = 0; limit < 48; ++limit) {
            found += count_above(&values[start], block, limit);
        }
    }
    printf("%ld\n", found);
}
