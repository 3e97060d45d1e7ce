/* Stores at random in one table, for so many milliseconds of CPU time. */
#include <stdlib.h>
#include <time.h>

enum { words = 1 << 15 };

volatile unsigned long spin_table[words];

int main(int argc, char** argv) {
    const long end = clock() + (argc > 1 ? strtol(argv[1], NULL, 10) : 0) * (CLOCKS_PER_SEC / 1000);
    unsigned long state = 1;
    while (clock() < end) {
        for (int step = 0; step < 100000; ++step) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            spin_table[(state >> 32) % words] += state;
        }
    }
    return 0;
}
