// Known numbers of accesses, for selective traces.

#include <array>
#include <cstdio>

namespace grid {

std::array<volatile int, 1000> cells;
volatile double rows[10][20];

[[gnu::always_inline]] inline int peek(int index) {
    int value = cells[index];
    __asm__("" : "+r"(value)); // Otherwise the load may become a part of the caller's addition.
    return value;
}

[[gnu::noinline]] void fill() {
    for (int index = 0; index < 1000; ++index) {
        cells[index] = index; // fill cells
    }
    for (int index = 0; index < 200; ++index) {
        rows[index / 20][index % 20] = index; // fill rows
    }
}

[[gnu::noinline]] int sum() {
    int total = 0;
    for (int index = 0; index < 1000; index += 2) {
        total += peek(index); // sum cells
    }
    return total;
}

} // namespace grid

int main() {
    grid::fill();
    std::printf("%d\n", grid::sum());
}
