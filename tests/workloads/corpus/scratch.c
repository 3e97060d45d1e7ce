// Maps a fresh buffer for every step. The fix keeps one.
#include "corpus.h"

enum { bytes = 1 << 20 };

KERNEL long work_in(long* scratch, long seed) {
    for (size_t index = 0; index < bytes / sizeof(long); ++index) {
        scratch[index] = seed + (long)index;
    }
    keep(scratch);
    return scratch[seed];
}

static long* map_scratch(void) {
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int main(int argc, char** argv) {
    long* const kept = map_scratch();
    long sum = 0;
    for (long step = 0; step < 1200; ++step) {
        long* const scratch = argc > 1 ? kept : map_scratch();
        sum += work_in(scratch, step);
        if (scratch != kept) {
            munmap(scratch, bytes);
        }
    }
    printf("%ld\n", sum);
}
