/* An MPI job whose accesses are known: job STYLE ITERATIONS ODD_RANK [WAIT_FILE]
 *
 * In each iteration, a rank makes `cells` loads in `add_up`, or the odd one as many in `add_strided`. It then sends to
 * its neighbour as many bytes as the iteration's number, so a recorded call tells which iteration it ended.
 *
 *   ring        ends each iteration with a reduction over all ranks
 *   chain       has no collective in its loop, and the ranks at its ends have one neighbour only
 *   halves      reduces within two sub-communicators
 *   spare       is like halves, but its last rank finalizes at once
 *   phases      is like ring, but halfway through every rank changes over to `add_strided`
 *   gather      is like ring, but the odd rank makes its loads at random, in `add_scattered`
 *   threads     is like ring, with a second thread that calls MPI all the while
 *   callback    is like ring, and passes a last message from within MPI_Finalize
 *
 * With WAIT_FILE, each rank writes its parent's pid to WAIT_FILE.RANK after ten iterations, and waits for WAIT_FILE. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { cells = 1 << 19, stride = 8, most_iterations = 1 << 16 };

static volatile double grid[cells];
static char outgoing[most_iterations];
static char incoming[most_iterations];
static int rank;
static int ranks;

__attribute__((noinline, aligned(256))) static double add_up(void) {
    double sum = 0;
    for (int cell = 0; cell < cells; ++cell) {
        sum += grid[cell];
    }
    return sum;
}

__attribute__((noinline, aligned(256))) static double add_strided(void) {
    double sum = 0;
    for (int first = 0; first < stride; ++first) {
        for (int cell = first; cell < cells; cell += stride) {
            sum += grid[cell];
        }
    }
    return sum;
}

__attribute__((noinline, aligned(256))) static double add_scattered(void) {
    double sum = 0;
    for (unsigned cell = 0, place = 0; cell < cells; ++cell) {
        /* This generator meets every cell once. */
        place = (place * 1664525 + 1013904223) % cells;
        sum += grid[place];
    }
    return sum;
}

static void* chatter(void* communicator) {
    for (int round = 0; round < 50; ++round) {
        int echo = 0;
        MPI_Sendrecv(&round, 1, MPI_INT, 0, 0, &echo, 1, MPI_INT, 0, 0, *(MPI_Comm*)communicator, MPI_STATUS_IGNORE);
        usleep(1000);
    }
    return NULL;
}

static int say_farewell(MPI_Comm self, int key, void* value, void* state) {
    (void)self, (void)key, (void)value, (void)state;
    return MPI_Send(outgoing, 1, MPI_CHAR, 0, 1, MPI_COMM_WORLD);
}

static void wait_for(const char* path) {
    char own[4096];
    snprintf(own, sizeof own, "%s.%d", path, rank);
    FILE* const file = fopen(own, "w");
    fprintf(file, "%d\n", getppid());
    fclose(file);
    while (access(path, F_OK) != 0) {
        usleep(10000);
    }
}

int main(int argc, char** argv) {
    const char* const style = argv[1];
    const int iterations = (int)strtol(argv[2], NULL, 10);
    const int odd_rank = (int)strtol(argv[3], NULL, 10);
    const int has_threads = strcmp(style, "threads") == 0;
    const int is_chain = strcmp(style, "chain") == 0;
    const int has_spare = strcmp(style, "spare") == 0;
    const int has_phases = strcmp(style, "phases") == 0;
    double (*const add_oddly)(void) = strcmp(style, "gather") == 0 ? add_scattered : add_strided;
    int provided = 0;
    has_threads ? MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided) : MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    ranks -= has_spare;
    MPI_Comm team = MPI_COMM_WORLD;
    if (has_spare || strcmp(style, "halves") == 0) {
        MPI_Comm_split(MPI_COMM_WORLD, rank < ranks ? rank % 2 : MPI_UNDEFINED, 0, &team);
    }
    pthread_t thread = 0;
    MPI_Comm alone = MPI_COMM_SELF;
    if (has_threads) {
        pthread_create(&thread, NULL, chatter, &alone);
    }
    for (int cell = 0; cell < cells; ++cell) {
        grid[cell] = cell % 7;
    }

    const int next = is_chain && rank == ranks - 1 ? MPI_PROC_NULL : (rank + 1) % ranks;
    const int previous = is_chain && rank == 0 ? MPI_PROC_NULL : (rank + ranks - 1) % ranks;
    double total = 0;
    for (int iteration = 1; iteration <= iterations && rank < ranks; ++iteration) {
        double sum = rank == odd_rank || (has_phases && 2 * iteration > iterations) ? add_oddly() : add_up();
        MPI_Sendrecv(outgoing, iteration, MPI_CHAR, next, 0, incoming, iteration, MPI_CHAR, previous, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        if (!is_chain) {
            MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, team);
        } else {
            MPI_Sendrecv(outgoing, 0, MPI_CHAR, previous, 0, incoming, 0, MPI_CHAR, next, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
        }
        total += sum;
        if (iteration == 10 && argc > 4) {
            wait_for(argv[4]);
        }
    }

    if (has_threads) {
        pthread_join(thread, NULL);
    }
    if (strcmp(style, "callback") == 0 && rank == 1) {
        int key = 0;
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, say_farewell, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    } else if (strcmp(style, "callback") == 0 && rank == 0) {
        MPI_Recv(incoming, 1, MPI_CHAR, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    if (rank == 0) {
        printf("%.0f\n", total);
    }
    MPI_Finalize();
    return 0;
}
