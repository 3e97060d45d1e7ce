// Large blocks, held in each way that C has. A comment gives the label that the line's block should get.
// With an argument, it also works on one of them.
#include <stdint.h>
#include <stdlib.h>

#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
#define APART __attribute__((noinline))

typedef struct {
    double position[3];
    float mass;
} Body;

struct Cell {
    long key;
    long value;
};

struct Grid {
    int width;
    struct Cell* cells;
    float* weights;
    struct {
        short* marks;
    } extra;
};

struct Packet {
    long length;
    char bytes[];
};

double* samples;
struct Grid world;
volatile size_t one = 1;

APART void use(void* pointer) {
    KEEP(pointer);
}

APART void* checked_malloc(size_t bytes) {
    void* block = malloc(bytes);
    if (block == NULL) {
        abort();
    }
    return block;
}

APART void fill_grid(struct Grid* grid, size_t n) {
    grid->cells = malloc(10001 * n * sizeof *grid->cells); // Cell[10001] grid->cells
    grid->weights = calloc(20002 * n, sizeof(float));      // float[20002] grid->weights
    grid->extra.marks = malloc(40003 * n * sizeof(short)); // short[40003] grid->extra.marks
}

APART void locals(size_t n) {
    Body* bodies = malloc(10004 * n * sizeof *bodies);        // Body[10004] bodies
    uint32_t* order = calloc(20005 * n, sizeof *order);       // uint32_t[20005] order
    double(*points)[3] = malloc(10006 * n * sizeof *points);  // double[10006][3] points
    Body* uneven = malloc(10007 * n * sizeof *uneven + 4);    // Body uneven
    struct Packet* packet = malloc(80000 * n + 8);            // Packet packet
    void* raw = malloc(80009 * n);                            // raw
    long* wrapped = checked_malloc(10010 * n * sizeof(long)); // long[10010] wrapped
    float* aligned = NULL;
    if (posix_memalign((void**)&aligned, 64, 20011 * n * sizeof(float)) != 0) { // float[20011] aligned
        abort();
    }
    use(bodies), use(order), use(points), use(uneven), use(packet), use(raw), use(wrapped), use(aligned);
}

APART void globals(size_t n) {
    samples = malloc(10012 * n * sizeof *samples);         // double[10012] samples
    world.cells = malloc(10013 * n * sizeof(struct Cell)); // Cell[10013] world.cells
}

APART void matrix(double** rows, size_t count, size_t n) {
    for (size_t row = 0; row < count; ++row) {
        rows[row] = malloc(10014 * n * sizeof(double)); // double[10014] rows[]
    }
}

APART void walk(struct Cell* cells) {
    unsigned place = 1;
    for (long round = 0; round < 100000000; ++round) {
        place = place * 1664525 + 1013904223;
        cells[place >> 19].value += round;
    }
}

int main(int count, char** arguments) {
    struct Grid grid;
    double* rows[3];
    fill_grid(&grid, one);
    locals(one);
    globals(one);
    matrix(rows, 3 * one, one);
    if (count > 1) {
        walk(grid.cells);
    }
    use(&grid), use(rows), use(arguments);
    return 0;
}
