// Thread-local arrays in the program, in a linked library and in one from dlopen, and an array on the stack. Two
// threads walk each in a function of its own, so that a sample's function tells what its object must be.
// With -DLIBRARY=name, this builds a library.
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT (1 << 15)
#define PASTE(left, right) left##right
#define JOIN(left, right) PASTE(left, right)
#define WALK(array, rounds)                                                                                            \
    unsigned place = 1;                                                                                                \
    for (long round = 0; round < (rounds); ++round) {                                                                  \
        place = place * 1664525 + 1013904223;                                                                          \
        (array)[place >> 17].hits += round;                                                                            \
    }                                                                                                                  \
    __asm__ volatile("" : : "r"(array) : "memory")

struct Slot {
    long key;
    long hits;
    char rest[48];
};

#ifdef LIBRARY

static __thread struct Slot LIBRARY[COUNT];

void JOIN(walk_, LIBRARY)(long rounds) {
    WALK(LIBRARY, rounds);
}

#else

__thread char odd_one[3] = {1};
__thread struct Slot own[COUNT];

void walk_linked(long rounds);
static void (*walk_opened)(long rounds);
static long rounds_each;

__attribute__((noinline)) void walk_own(long rounds) {
    WALK(own, rounds);
}

__attribute__((noinline)) void walk_stack(long rounds) {
    struct Slot slots[COUNT];
    WALK(slots, rounds);
}

static void* walk_all(void* unused) {
    for (int turn = 0; turn < 4; ++turn) {
        walk_own(rounds_each);
        walk_linked(rounds_each);
        walk_opened(rounds_each);
        walk_stack(rounds_each);
    }
    // The recorder looks for a thread's data when it gets the first sample, which takes a moment, and longer
    // in a trace on a busy machine.
    usleep(rounds_each > 0 ? 1500000 : 300000);
    return unused;
}

int main(int count, char** arguments) {
    rounds_each = count > 1 ? atol(arguments[1]) : 0;
    walk_opened = (void (*)(long))dlsym(dlopen("./libopened.so", RTLD_NOW), "walk_opened");
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 16 << 20);
    pthread_t thread;
    pthread_create(&thread, &attributes, walk_all, NULL);
    walk_all(NULL);
    return pthread_join(thread, NULL) + odd_one[1];
}

#endif
