// Goes through a std::set that was filled in a random order. The fix keeps a sorted vector.
#include "corpus.h"

#include <algorithm>
#include <set>
#include <vector>

template <class Keys> KERNEL uint64_t hash_all(const Keys& keys) {
    uint64_t hash = 0;
    for (const uint64_t key : keys) {
        hash = hash * 31 + key;
    }
    return hash;
}

int main(int argc, char** argv) {
    std::vector<uint64_t> drawn(150'000);
    uint64_t state = 1;
    std::generate(drawn.begin(), drawn.end(), [&] { return next_random(&state); });
    std::set<uint64_t> keys;
    if (argc > 1) {
        std::sort(drawn.begin(), drawn.end());
    } else {
        keys.insert(drawn.begin(), drawn.end());
    }
    uint64_t hash = 0;
    for (int pass = 0; pass < 40; ++pass) {
        keep(&keys);
        hash += argc > 1 ? hash_all(drawn) : hash_all(keys);
    }
    printf("%lu\n", hash);
}
