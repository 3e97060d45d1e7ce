// Many light passes over large arrays. The fix runs all the passes on one block at a time.
#include "corpus.h"

KERNEL void add_scaled(double* restrict to, const double* restrict from, size_t count) {
    for (size_t index = 0; index < count; ++index) {
        to[index] += 0.5 * from[index];
    }
}

int main(int argc, char** argv) {
    const size_t count = 8 << 20;
    const size_t block = argc > 1 ? 1024 : count;
    double* const to = pages(count * sizeof(double), 0);
    const double* const from = pages(count * sizeof(double), 0);
    for (size_t start = 0; start < count; start += block) {
        for (int pass = 0; pass < 50; ++pass) {
            add_scaled(to + start, from + start, block);
            keep(to);
        }
    }
    printf("%g\n", to[1]);
}
