/* Allocates and reads through frames of every kind. Tests build it with its unwind rules in .debug_frame alone. */

#include <alloca.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { mib = 1 << 20 };

static char* volatile kept;

/* After a call, this keeps it from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")

__attribute__((noinline)) void allocate(size_t size) {
    kept = malloc(size);
    memset(kept, 1, size);
    STAY();
}

__attribute__((noinline)) void with_large_frame(size_t size) {
    volatile char room[12000];
    room[size % sizeof room] = 0;
    allocate(size);
    STAY();
}

__attribute__((noinline)) void with_frame_pointer(size_t size) {
    volatile char* const room = alloca(size % 1000 + 100);
    room[0] = 0;
    with_large_frame(size);
    STAY();
}

__attribute__((noinline)) void* in_thread(void* unused) {
    with_frame_pointer(2 * mib); /* thread's block */
    STAY();
    return unused;
}

__attribute__((noinline)) long read_block(void) {
    long sum = 0;
    for (long at = 0; at < 3 * mib; at += 64) {
        sum += kept[at];
    }
    return sum;
}

__attribute__((noinline)) long read_for_a_while(void) {
    long sum = 0;
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) {
        sum += read_block();
    }
    return sum;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    with_frame_pointer(3 * mib); /* main's block */
    return read_for_a_while() < 0;
}
