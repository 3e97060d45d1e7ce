// The textbook matrix product. The fix swaps its two inner loops.
#include "corpus.h"

static double left[SIDE][SIDE], right[SIDE][SIDE], result[SIDE][SIDE];

KERNEL void by_columns(int rows) {
    for (int i = 0; i < rows; ++i) {
        for (int j = 0; j < SIDE; ++j) {
            double sum = 0;
            for (int k = 0; k < SIDE; ++k) {
                sum += left[i][k] * right[k][j];
            }
            result[i][j] += sum;
        }
    }
}

KERNEL void by_rows(int rows) {
    for (int i = 0; i < rows; ++i) {
        for (int k = 0; k < SIDE; ++k) {
            for (int j = 0; j < SIDE; ++j) {
                result[i][j] += left[i][k] * right[k][j];
            }
        }
    }
}

int main(int argc, char** argv) {
    for (int i = 0; i < SIDE; ++i) {
        for (int j = 0; j < SIDE; ++j) {
            left[i][j] = right[i][j] = (i + j) % 7;
        }
    }
    for (int pass = 0; pass < PASSES; ++pass) {
        (argc > 1 ? by_rows : by_columns)(ROWS);
    }
    printf("%g\n", result[1][2]);
}
