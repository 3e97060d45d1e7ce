// Two threads add to one total at every step. The fix sums apart, and adds once.
#include "corpus.h"

#include <atomic>
#include <thread>

static std::atomic<uint64_t> total;

KERNEL void add_up(bool sums_apart) {
    uint64_t own = 0;
    uint64_t state = 1;
    for (long step = 0; step < 14'000'000; ++step) {
        uint64_t value = 0;
        for (int draw = 0; draw < 4; ++draw) {
            value ^= next_random(&state);
        }
        if (sums_apart) {
            own += value;
        } else {
            total += value;
        }
    }
    total += own;
}

int main(int argc, char** argv) {
    std::thread other(add_up, argc > 1);
    add_up(argc > 1);
    other.join();
    printf("%lu\n", total.load());
}
