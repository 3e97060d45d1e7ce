// One of two threads gets most of the work, and the other spins at a barrier. The fix deals it out in turns.
#include "corpus.h"

KERNEL uint64_t work(long steps) {
    uint64_t state = (uint64_t)steps;
    for (; steps > 0; --steps) {
        state = next_random(&state) + 1;
    }
    return state;
}

int main(int argc, char** argv) {
    enum { tasks = 16 };
    const int in_a_row = argc > 1 ? 1 : tasks / 2;
    uint64_t sum = 0;
#pragma omp parallel num_threads(2) reduction(+ : sum)
    for (int step = 0; step < 600; ++step) {
#pragma omp for schedule(static, in_a_row)
        for (int task = 0; task < tasks; ++task) {
            sum += work(step + (task < tasks / 2 ? 50000 : 2000));
        }
    }
    printf("%lu\n", sum);
}
