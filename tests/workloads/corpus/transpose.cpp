// A transposition, in which one side must go down columns. The fix works in tiles.
#include "corpus.h"

#include <algorithm>
#include <vector>

KERNEL void transpose(const std::vector<float>& from, std::vector<float>& to, size_t side, size_t tile) {
    for (size_t top = 0; top < side; top += tile) {
        for (size_t left = 0; left < side; left += tile) {
            const size_t right = std::min(left + tile, side);
            for (size_t row = top; row < std::min(top + tile, side); ++row) {
                for (size_t column = left; column < right; ++column) {
                    to[row * side + column] = from[column * side + row];
                }
            }
        }
    }
}

int main(int argc, char** argv) {
    const size_t side = 3000;
    std::vector<float> from(side * side, 1);
    std::vector<float> to(side * side);
    for (int pass = 0; pass < 12; ++pass) {
        transpose(from, to, side, argc > 1 ? 48 : side);
    }
    printf("%g\n", to[side]);
}
