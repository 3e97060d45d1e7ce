// Walks with known numbers of accesses and misses. The argument is rows, columns or fill.
#include <stdlib.h>
#include <string.h>

enum { rows = 512, columns = 256, pitch = 4096 };

__attribute__((noinline)) static long walk(const volatile int* cells, size_t outer_count, size_t outer_step,
                                           size_t inner_count, size_t inner_step) {
    long sum = 0;
    for (size_t outer = 0; outer < outer_count; ++outer) {
        for (size_t inner = 0; inner < inner_count; ++inner) {
            sum += cells[outer * outer_step + inner * inner_step];
        }
    }
    return sum;
}

__attribute__((noinline)) static void fill(volatile int* cells, size_t count) {
    for (size_t cell = 0; cell < count; ++cell) {
        cells[cell] = 1;
    }
}

int main(int argc, char** argv) {
    const size_t count = 64 << 20;
    int* const cells = aligned_alloc(4096, count * sizeof *cells);
    if (strcmp(argv[argc - 1], "fill") == 0) {
        fill(cells, count);
        return walk(cells, 256, 1, count / pitch, pitch) == 0;
    }
    const int by_rows = strcmp(argv[argc - 1], "rows") == 0;
    return (by_rows ? walk(cells, rows, pitch, columns, 1) : walk(cells, columns, 1, rows, pitch)) != 0;
}
