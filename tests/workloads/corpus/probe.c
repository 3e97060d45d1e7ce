// Looks keys up in a large table, and branches on what it finds. The fix prefetches some keys ahead.
#include "corpus.h"

enum { slots = 32 << 20, key_count = 1 << 20, ahead = 16 };

static inline uint64_t digits_of(uint64_t number) {
    uint64_t sum = 0;
    for (; number != 0; number /= 10) {
        sum += number % 10;
    }
    return sum;
}

static inline __attribute__((always_inline)) uint64_t look_up(const uint32_t* table, const uint32_t* keys,
                                                              int prefetches) {
    uint64_t sum = 0;
    for (size_t index = 0; index < key_count; ++index) {
        if (prefetches) {
            __builtin_prefetch(&table[keys[index + ahead]]);
        }
        sum += digits_of(table[keys[index]]);
    }
    return sum;
}

int main(int argc, char** argv) {
    uint32_t* const table = pages(slots * sizeof *table, 1);
    uint32_t* const keys = calloc(key_count + ahead, sizeof *keys);
    uint64_t state = 1;
    for (size_t index = 0; index < key_count; ++index) {
        keys[index] = next_random(&state) % slots;
    }
    for (uint32_t slot = 0; slot < slots; ++slot) {
        table[slot] = slot >> slot % 16;
    }
    uint64_t sum = 0;
    for (int pass = 0; pass < 7; ++pass) {
        keep(table);
        sum += argc > 1 ? look_up(table, keys, 1) : look_up(table, keys, 0);
    }
    printf("%lu\n", sum);
}
