// Two threads count in small blocks that malloc put side by side. The fix gives each a line of its own.
#include "corpus.h"

#include <pthread.h>

static void* count_up(void* counter) {
    for (long step = 0; step < 16000000; ++step) {
        __atomic_fetch_add((long*)counter, 1, __ATOMIC_RELAXED);
    }
    return NULL;
}

int main(int argc, char** argv) {
    long* counters[4];
    for (int index = 0; index < 4; ++index) {
        counters[index] = argc > 1 ? aligned_alloc(128, 128) : malloc(sizeof(long));
    }
    // Of four small blocks in a row, some two are in one line.
    int first = 0;
    while (first < 2 && (uintptr_t)counters[first] / 64 != (uintptr_t)counters[first + 1] / 64) {
        ++first;
    }
    pthread_t other;
    pthread_create(&other, NULL, count_up, counters[first]);
    count_up(counters[first + 1]);
    pthread_join(other, NULL);
}
