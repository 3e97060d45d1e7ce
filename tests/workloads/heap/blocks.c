/* Heap programs with known answers. The first argument names one. */
// Blocks that stay live, and empty ones, are under test; glibc has no memset_s.
// NOLINTBEGIN(clang-analyzer-unix.Malloc,clang-analyzer-optin.portability.*,clang-analyzer-security.insecureAPI.*)
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): glibc's own switch
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "memsample.h"

#define APART __attribute__((noinline))
enum { mib = 1 << 20 };

struct node {
    struct node* next;
    uint64_t key;
    char rest[32];
};

static uint64_t state = 1;
static uint64_t draw(void) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 33;
}

/* Keeps the compiler from leaving out an allocation, or making it a tail call. */
static void* kept(void* block) {
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

static int goes_on(clock_t start, int milliseconds) {
    return clock() - start < milliseconds * (CLOCKS_PER_SEC / 1000);
}

APART static void gather(uint64_t* table, size_t bytes, int milliseconds) {
    memset(table, 1, bytes);
    for (const clock_t start = clock(); goes_on(start, milliseconds);) {
        uint64_t own = draw();
        for (int step = 0; step < 20000; ++step) {
            own = own * 6364136223846793005U + table[(own >> 33) & (bytes / 8 - 1)];
            own ^= own >> 31;
        }
        state += own;
    }
}

APART static struct node* make_node(void) {
    return kept(calloc(1, sizeof(struct node))); /* node */
}

APART static void* make_decoy(size_t size) {
    return kept(malloc(size));
}

APART static uint64_t walk(const struct node* node) {
    uint64_t sum = 0;
    for (; node != NULL; node = node->next) {
        sum += node->key;
    }
    return sum;
}

static void list(size_t count, size_t decoy_bytes, size_t decoys) {
    struct node** const nodes = malloc(count * sizeof(struct node*));
    for (size_t index = 0; index < count; ++index) {
        const size_t other = draw() % (index + 1);
        struct node* const node = make_node();
        nodes[index] = other == index ? node : nodes[other];
        nodes[other] = node;
        for (size_t decoy = 0; decoy < decoys; ++decoy) {
            make_decoy(decoy_bytes);
        }
    }
    for (size_t index = 1; index < count; ++index) {
        nodes[index - 1]->next = nodes[index];
    }
    for (const clock_t start = clock(); goes_on(start, 500);) {
        state += walk(nodes[0]);
    }
    free(nodes);
}

APART static void* checked_malloc(size_t size) {
    void* const block = kept(malloc(size));
    if (block == NULL) {
        abort();
    }
    return block;
}

APART static void first_life(void) {
    uint64_t* const table = checked_malloc(64 * mib); /* first */
    gather(table, 64 * mib, 300);
    free(table);
}

APART static void second_life(void) {
    uint64_t* const table = checked_malloc(64 * mib); /* second */
    gather(table, 64 * mib, 150);
    free(table);
}

uint64_t* volatile lone;
struct {
    int count;
    uint64_t* volatile cells;
} grid;

static void owners(void) {
    lone = malloc(16 * mib);
    grid.cells = aligned_alloc(4096, 32 * mib);
    gather(lone, 16 * mib, 150);
    if (fork() == 0) {
        gather(grid.cells, 32 * mib, 200);
        _exit(0);
    }
    wait(NULL);
}

APART static void pool(int is_named) {
    char* const pool = mmap(NULL, 64 * mib, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); /* pool */
    madvise(pool, 64 * mib, MADV_NOHUGEPAGE);
    if (is_named) {
        memsample_name_range(pool + 32 * mib, 32 * mib, "upper half");
        memsample_phase("lower");
    }
    gather((uint64_t*)pool, 32 * mib, 150);
    memsample_phase(is_named ? "upper" : NULL);
    gather((uint64_t*)(pool + 32 * mib), 32 * mib, 150);
    if (is_named) {
        memsample_pause();
        first_life();
        memsample_resume();
    }
    munmap(pool + 16 * mib, 8 * mib);
}

/* Sizes are distinct, so each row shows which call made it. */
APART static void family(void) {
    void* block = NULL;
    kept(malloc(100001));
    kept(calloc(2, 50001));
    kept(realloc(kept(malloc(70000)), 100003));
    kept(reallocarray(NULL, 4, 25001));
    kept(posix_memalign(&block, 64, 100005) == 0 ? block : NULL);
    kept(aligned_alloc(2, 100006));
    kept(memalign(128, 100007));
    kept(valloc(100008));
    kept(pvalloc(100009));
    block = kept(malloc(100010));
    volatile size_t too_much = SIZE_MAX / 4;
    printf("%d\n", realloc(block, too_much) == NULL);
    block = mmap(NULL, 80000, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    kept(mremap(block, 80000, 409600, MREMAP_MAYMOVE));
}

enum { ring_size = 20000 };
static void* ring[ring_size];

/* Peaks at 4,000,000 bytes, and leaves a quarter of them. */
APART static void grow(void) {
    for (size_t index = 0; index < ring_size; ++index) {
        ring[index] = malloc(200);
    }
    for (size_t index = 0; index < ring_size; ++index) {
        free(index % 4 != 0 ? ring[index] : NULL);
        ring[index] = NULL;
    }
}

/* Stays at 2,000,000 bytes for long, which tempts an estimate of its peak upwards. */
APART static void churn(void) {
    for (size_t index = 0; index < 21 * (size_t)ring_size; ++index) {
        free(ring[index % ring_size]);
        ring[index % ring_size] = index < 20 * (size_t)ring_size ? malloc(100) : NULL;
    }
}

APART static void* allocate_often(void* rounds) {
    for (size_t round = 0; round < (size_t)rounds; ++round) {
        free(kept(malloc(16 + round % 200)));
    }
    return kept(malloc(mib));
}

static void threads(size_t count, size_t rounds) {
    pthread_t started[64];
    for (size_t index = 0; index < count; ++index) {
        pthread_create(&started[index], NULL, allocate_often, (void*)rounds);
    }
    for (size_t index = 0; index < count; ++index) {
        pthread_join(started[index], NULL);
    }
}

APART static void flood(void) {
    for (int round = 0; round < 3000000; ++round) {
        free(kept(malloc(100000)));
    }
}

int main(int count, char** words) {
    const char* const name = words[1];
    size_t numbers[3] = {0};
    for (int index = 2; index < count && index < 5; ++index) {
        numbers[index - 2] = strtoul(words[index], NULL, 10);
    }
    if (strcmp(name, "list") == 0) {
        list(numbers[0], numbers[1], numbers[2]);
    } else if (strcmp(name, "lives") == 0) {
        first_life();
        second_life();
    } else if (strcmp(name, "owners") == 0) {
        owners();
    } else if (strcmp(name, "pool") == 0) {
        pool(numbers[0] != 0);
    } else if (strcmp(name, "family") == 0) {
        family();
    } else if (strcmp(name, "levels") == 0) {
        grow();
        churn();
    } else if (strcmp(name, "threads") == 0) {
        threads(numbers[0], numbers[1]);
    } else if (strcmp(name, "flood") == 0) {
        flood();
        second_life();
    }
    puts("done");
}
// NOLINTEND(clang-analyzer-unix.Malloc,clang-analyzer-optin.portability.*,clang-analyzer-security.insecureAPI.*)
