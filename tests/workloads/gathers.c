/* Gathers in the ways that people write them, as C and as C++. Each runs in a thread of its own, and prints its name,
   its thread and its array. In line L of an array, only element (5 * L + 1) % 8 is ever read, and in the spare array
   only (5 * L + 2) % 8. So a wrong base or index shows. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef __cplusplus
#include <memory>
#include <vector>
#endif

enum { lines = 1 << 20, elements = 8 * lines, picks = 1 << 18, steps = 20000 };

#define NEXT(state, sum) ((state) = (state)*1664525U + 1013904223U + (unsigned)(sum))
#define IN_LINE(line, shift) (8 * (line) + (5 * (line) + (shift)) % 8)
#define PICK(state) IN_LINE((state) >> 12, 1)
#define OUT_OF_LINE __attribute__((noinline))

struct Table {
    long count;
    long* data;
};

long global_array[elements];
long* heap_array;
long* spare_array;
long* current;
unsigned* indices;
unsigned seed = 1;
volatile long sink;

OUT_OF_LINE static void nothing(void) {
    sink = 0;
}

OUT_OF_LINE static long leaf(const long* array, unsigned state) {
    long sum = 0;
    for (int step = 0; step < steps; ++step) {
        NEXT(state, sum);
        sum += array[PICK(state)];
    }
    return sum;
}

/* The third argument's register is soon overwritten, and its slot is below the stack pointer. */
OUT_OF_LINE static long leaf_with_third(int count, unsigned state, const long* array) {
    long sum = 0;
    for (int step = 0; step < count; ++step) {
        NEXT(state, sum);
        sum += array[PICK(state)];
    }
    return sum;
}

OUT_OF_LINE static long member(const struct Table* table, unsigned index) {
    return table->data[index];
}

static long of_global(void) {
    long sum = 0;
    unsigned state = seed;
    for (int step = 0; step < steps; ++step) {
        NEXT(state, sum);
        sum += global_array[PICK(state)];
    }
    return sum;
}

static long of_argument(void) {
    return leaf(heap_array, seed);
}

static long of_third_argument(void) {
    const long* array = heap_array;
    return leaf_with_third(steps, seed, array);
}

static long of_local(void) {
    const long* array = heap_array;
    long sum = 0;
    unsigned state = seed;
    nothing();
    for (int step = 0; step < steps; ++step) {
        NEXT(state, sum);
        sum += array[PICK(state)];
    }
    return sum;
}

static long of_global_pointer(void) {
    long sum = 0;
    unsigned state = seed;
    for (int step = 0; step < steps; ++step) {
        NEXT(state, sum);
        sum += heap_array[PICK(state)];
    }
    return sum;
}

static long of_member(void) {
    static struct Table table;
    long sum = 0;
    unsigned state = seed;
    table.data = heap_array;
    for (int step = 0; step < steps; ++step) {
        NEXT(state, sum);
        sum += member(&table, PICK(state));
    }
    return sum;
}

static long through_indices(void) {
    const char* bytes = (const char*)heap_array;
    long sum = 0;
    unsigned long state = seed;
    for (int step = 0; step < steps; ++step) {
        state = state * 6364136223846793005UL + 1 + (unsigned long)sum;
        sum += bytes[indices[(state >> 33) % picks]];
    }
    return sum;
}

/* The pointer changes every 100 microseconds or so, and both arrays hold the same values. */
static long of_swapped_pointers(void) {
    long sum = 0;
    unsigned state = seed;
    for (unsigned turn = 0; turn < 20; ++turn) {
        const unsigned shift = 1 + turn % 2;
        current = shift == 1 ? heap_array : spare_array;
        for (int step = 0; step < steps / 20; ++step) {
            NEXT(state, sum);
            sum += current[IN_LINE(state >> 12, shift)];
        }
    }
    return sum;
}

#ifdef __cplusplus
static std::vector<long> vector_array;
static std::unique_ptr<long[]> owned_array;

template <class Array> static long subscripted(Array& array) {
    long sum = 0;
    unsigned state = seed;
    for (int step = 0; step < steps; ++step) {
        NEXT(state, sum);
        sum += array[PICK(state)];
    }
    return sum;
}

static long of_vector() {
    return subscripted(vector_array);
}

static long of_unique_ptr() {
    return subscripted(owned_array);
}
#endif

struct Gather {
    const char* name;
    long (*run)(void);
    const long* array;
};

static void* run_gather(void* argument) {
    const struct Gather* gather = (const struct Gather*)argument;
    struct timespec used = {0, 0};
    while (used.tv_sec == 0 && used.tv_nsec < 400000000) {
        sink = gather->run();
        NEXT(seed, 7);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
    printf("%s %d %lu %lu\n", gather->name, gettid(), (unsigned long)gather->array, (unsigned long)spare_array);
    return NULL;
}

static long* filled(long* array) {
    for (long index = 0; index < elements; ++index) {
        array[index] = index % 1021;
    }
    return array;
}

static void run_if_named(int argc, char** argv, struct Gather gather) {
    for (int word = 1; word < argc; ++word) {
        pthread_t thread;
        if (strcmp(argv[word], gather.name) == 0 && pthread_create(&thread, NULL, run_gather, &gather) == 0) {
            pthread_join(thread, NULL);
        }
    }
}

int main(int argc, char** argv) {
    heap_array = filled((long*)malloc(sizeof global_array));
    spare_array = filled((long*)malloc(sizeof global_array));
    indices = (unsigned*)malloc(picks * sizeof *indices);
    for (unsigned pick = 0; pick < picks; ++pick) {
        indices[pick] = 8 * IN_LINE(pick * (lines / picks), 1);
    }
    const struct Gather gathers[] = {
        {"global", of_global, filled(global_array)},
        {"argument", of_argument, heap_array},
        {"third-argument", of_third_argument, heap_array},
        {"local", of_local, heap_array},
        {"global-pointer", of_global_pointer, heap_array},
        {"member", of_member, heap_array},
        {"indices", through_indices, heap_array},
        {"swapped", of_swapped_pointers, heap_array},
#ifdef __cplusplus
        {"vector", of_vector, filled((vector_array = std::vector<long>(elements)).data())},
        {"unique-ptr", of_unique_ptr, filled((owned_array = std::unique_ptr<long[]>(new long[elements])).get())},
#endif
    };
    for (size_t index = 0; index < sizeof gathers / sizeof *gathers; ++index) {
        run_if_named(argc, argv, gathers[index]);
    }
    return 0;
}
