/* An MPI stencil in a ring of ranks: stencil STEPS ODD_RANK. The odd rank sweeps its grid column by column. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { side = 1024 };

static double grid[side][side];
static double next[side][side];
static double halo[side];

__attribute__((noinline)) static void sweep_rows(void) {
    for (int row = 1; row < side - 1; ++row) {
        for (int column = 1; column < side - 1; ++column) {
            next[row][column] = (grid[row - 1][column] + grid[row + 1][column] + grid[row][column - 1]) / 3;
        }
    }
}

__attribute__((noinline)) static void sweep_columns(void) {
    for (int column = 1; column < side - 1; ++column) {
        for (int row = 1; row < side - 1; ++row) {
            next[row][column] = (grid[row - 1][column] + grid[row + 1][column] + grid[row][column - 1]) / 3;
        }
    }
}

int main(int argc, char** argv) {
    int rank = 0;
    int ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    /* In this one, the ranks have other numbers. */
    MPI_Comm reversed = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    for (int cell = 0; cell < side * side; ++cell) {
        grid[cell / side][cell % side] = cell % 7;
    }
    double sum = 0;
    for (long step = strtol(argv[1], NULL, 10); step > 0; --step) {
        rank == strtol(argv[2], NULL, 10) ? sweep_columns() : sweep_rows();
        MPI_Sendrecv(next[1], side / 2, MPI_DOUBLE, ranks - 1 - (rank + 1) % ranks, 0, halo, side, MPI_DOUBLE,
                     MPI_ANY_SOURCE, 0, reversed, MPI_STATUS_IGNORE); /* exchange */
        sum = halo[2];
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0) {
        printf("%.3f\n", sum);
    }
    MPI_Finalize();
    return 0;
}
