/* Tests build this in many ways: as a program, and with -DLIBRARY as a shared library. */

#include <time.h>

#ifndef TABLE
#define TABLE hot_table
#define WALK walk_table
#endif

enum { entries = 1 << 21 };

long TABLE[entries];

static inline long read_entry(unsigned long index) {
    long value = TABLE[index % entries]; /* hot */
    /* Keeps the load from merging into the caller's addition. */
    __asm__("" : "+r"(value));
    return value;
}

__attribute__((noinline)) long WALK(void) {
    unsigned long state = 1;
    long sum = 0;
    for (int index = 0; index < entries; index += 512) {
        TABLE[index] = 1;
    }
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;) {
        for (int step = 0; step < 100000; ++step) {
            state = state * 1664525 + 1013904223;
            sum += read_entry(state >> 8);
        }
    }
    return sum;
}

#ifndef LIBRARY
int main(void) {
    return WALK() < 0;
}
#endif
