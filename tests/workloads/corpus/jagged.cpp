// Sums the columns of a vector of vectors. The fix goes row by row.
#include "corpus.h"

#include <vector>

using Grid = std::vector<std::vector<int>>;

KERNEL long by_columns(const Grid& grid) {
    long sum = 0;
    for (size_t column = 0; column < grid[0].size(); ++column) {
        for (size_t row = 0; row < grid.size(); ++row) {
            sum += grid[row][column];
        }
    }
    return sum;
}

KERNEL long by_rows(const Grid& grid) {
    long sum = 0;
    for (const std::vector<int>& row : grid) {
        for (const int cell : row) {
            sum += cell;
        }
    }
    return sum;
}

int main(int argc, char** argv) {
    const Grid grid(5000, std::vector<int>(1500, 1));
    long sum = 0;
    for (int pass = 0; pass < 14; ++pass) {
        keep(&grid);
        sum += argc > 1 ? by_rows(grid) : by_columns(grid);
    }
    printf("%ld\n", sum);
}
