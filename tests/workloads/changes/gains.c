// Programs that each gain from one change of `memsample try`. With the further argument "fixed", the source makes it.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define KERNEL __attribute__((noinline)) static

enum { huge_page = 2 << 20, table_bytes = 64 << 20 };

static int is_fixed;

static void keep(const void* data) {
    __asm__ volatile("" : : "r"(data) : "memory");
}

static uint64_t next_random(uint64_t* state) {
    *state = *state * 6364136223846793005UL + 1442695040888963407UL;
    return *state >> 24;
}

/// Each read depends on the last, and goes to one line of any page. Those lines fit in a cache.
KERNEL uint64_t probe(uint64_t* table) {
    for (size_t index = 0; index < table_bytes / sizeof *table; ++index) {
        table[index] = 0;
    }
    keep(table);
    uint64_t state = 1;
    for (long step = 0; step < 8000000; ++step) {
        const uint64_t page = next_random(&state) % (table_bytes / 4096);
        state += table[page * 512 + page / 32 % 64 * 8];
    }
    return state;
}

static uint64_t probe_block(void) {
    uint64_t* const table = is_fixed ? aligned_alloc(huge_page, table_bytes) : malloc(table_bytes); // table
    if (is_fixed) {
        madvise(table, table_bytes, MADV_HUGEPAGE);
    }
    return probe(table);
}

static uint64_t global_table[table_bytes / sizeof(uint64_t)];

static uint64_t probe_global(void) {
    if (is_fixed) {
        madvise((char*)global_table - (uintptr_t)global_table % 4096 + 4096, table_bytes - 4096, MADV_HUGEPAGE);
    }
    return probe(global_table);
}

static void* count_up(void* counter) {
    for (long step = 0; step < 20000000; ++step) {
        __atomic_fetch_add((long*)counter, 1, __ATOMIC_RELAXED);
    }
    return NULL;
}

static uint64_t count_in_two_threads(void) {
    long* counters[4];
    for (int index = 0; index < 4; ++index) {
        counters[index] = is_fixed ? aligned_alloc(64, 64) : malloc(sizeof(long)); // counters
        *counters[index] = 0;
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
    return (uint64_t)(*counters[first] + *counters[first + 1]);
}

enum { channel_count = 24, frames = 4096 };

KERNEL void amplify(float* const* channels) {
    for (size_t frame = 0; frame < frames; ++frame) {
#pragma GCC unroll 24
        for (size_t channel = 0; channel < channel_count; ++channel) {
            channels[channel][frame] += 1;
        }
    }
}

/// The allocator maps each block of this size on its own, so all start at one place within their pages.
static uint64_t mix_channels(void) {
    static float* channels[channel_count];
    for (size_t channel = 0; channel < channel_count; ++channel) {
        const size_t shift = is_fixed ? 64 * (channel + 1) : 0;
        char* const block = calloc(1, (256 << 10) + shift); // channels
        channels[channel] = (float*)(block + shift);
    }
    for (int pass = 0; pass < 1500; ++pass) {
        amplify(channels);
    }
    return (uint64_t)channels[1][1];
}

struct node {
    struct node* next;
    long value;
};

KERNEL long sum_list(const struct node* node) {
    long sum = 0;
    for (; node != NULL; node = node->next) {
        sum += node->value;
    }
    return sum;
}

/// Other blocks of many sizes come between the nodes.
static uint64_t walk_list(void) {
    enum { node_count = 200000 };
    struct node* const chunk = is_fixed ? malloc(node_count * sizeof(struct node)) : NULL;
    static struct node* first;
    struct node** last = &first;
    uint64_t state = 1;
    for (long index = 0; index < node_count; ++index) {
        struct node* const node = is_fixed ? &chunk[index] : malloc(sizeof *node); // nodes
        *node = (struct node){NULL, index};
        *last = node;
        last = &node->next;
        keep(malloc(100 + next_random(&state) % 700));
    }
    long sum = 0;
    for (int pass = 0; pass < 20; ++pass) {
        keep(first);
        sum += sum_list(first);
    }
    return (uint64_t)sum;
}

/// Its fix is to link with another allocator.
static uint64_t churn(void) {
    enum { live_blocks = 4096 };
    static char* blocks[live_blocks];
    uint64_t state = 1;
    for (long step = 0; step < 6000000; ++step) {
        const uint64_t place = next_random(&state) % live_blocks;
        free(blocks[place]);
        blocks[place] = malloc(1100 + next_random(&state) % 3000);
        blocks[place][0] = 1;
    }
    return state;
}

static uint64_t compute(void) {
    uint64_t* const state = malloc(64 << 10); // idle
    *state = 1;
    uint64_t sum = 0;
    for (long step = 0; step < 30000000; ++step) {
        sum = sum * 3 + next_random(state);
    }
    keep(state);
    free(state);
    return sum;
}

int main(int argc, char** argv) {
    static const struct {
        const char* name;
        uint64_t (*run)(void);
    } programs[] = {{"block", probe_block},     {"global", probe_global}, {"counters", count_in_two_threads},
                    {"channels", mix_channels}, {"list", walk_list},      {"churn", churn},
                    {"compute", compute}};
    is_fixed = argc > 2;
    for (size_t index = 0; argc > 1 && index < sizeof programs / sizeof *programs; ++index) {
        if (strcmp(argv[1], programs[index].name) == 0) {
            printf("%lu\n", programs[index].run());
            return 0;
        }
    }
    return 2;
}
