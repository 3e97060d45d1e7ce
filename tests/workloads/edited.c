/* One program in two versions. FIXED walks its matrix by rows, and a test may add lines in front. */
#include <stdio.h>
#include <stdlib.h>

enum { side = 512, cells = side * side };

struct cell {
    double value;
};

__attribute__((noinline)) static double walk(const volatile struct cell* matrix) {
    double sum = 0;
    for (int index = 0; index < cells; ++index) {
#ifdef FIXED
        sum += matrix[index].value;
#else
        sum += matrix[index % side * side + index / side].value;
#endif
    }
    return sum;
}

__attribute__((noinline)) static void fill(volatile double* values, int count) {
    for (int index = 0; index < count; ++index) {
        values[index] = index;
    }
}

int main(int argc, char** argv) {
    struct cell* const matrix = malloc(cells * sizeof *matrix);
    double* const spare = malloc((size_t)argc * cells * sizeof *spare);
    fill(&matrix->value, cells);
    fill(spare, cells);
    double sum = 0;
    for (long pass = strtol(argv[1], NULL, 10); pass > 0; --pass) {
        sum += walk(matrix);
    }
    printf("%f\n", sum + spare[1]);
    free(matrix);
    free(spare);
    return 0;
}
