/* Programs that make very many mappings or blocks: many_mappings KIND COUNT. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): glibc's own switch
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "memsample.h"

enum { page = 4096, piece = 2 * page, large_block = 140000, forks = 300 };

static char* touched(void* memory) {
    if (memory == MAP_FAILED || memory == NULL) {
        perror("many_mappings");
        exit(1);
    }
    *(volatile char*)memory = 1;
    return memory;
}

static char* map_at(char* place, size_t bytes, int protection) {
    return mmap(place, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (place ? MAP_FIXED : 0), -1, 0);
}

/* Linux hands out addresses from the top down, and merges each mapping with the last. */
static void descending(size_t count) {
    for (size_t index = 0; index < count; ++index) {
        touched(map_at(NULL, piece, PROT_READ | PROT_WRITE));
    }
}

/* A step that has no factor in common with the count visits every place once. */
static void in_steps(size_t count, size_t step) {
    char* const room = map_at(NULL, count * piece, PROT_NONE);
    // Sharing the first page's bookkeeping lets the kernel merge the pieces, which keeps them under its limit.
    touched(map_at(room, count * piece, PROT_READ | PROT_WRITE));
    for (size_t index = 0; index < count; ++index) {
        touched(map_at(room + index * step % count * piece, piece, PROT_READ | PROT_WRITE));
    }
}

static void ascending(size_t count) {
    in_steps(count, 1);
}

static void scattered(size_t count) {
    in_steps(count, 7919);
}

/* Each call splits one mapping in three, and the next joins them. */
static void splitting(size_t count) {
    char* const room = touched(map_at(NULL, count * piece, PROT_READ | PROT_WRITE));
    for (size_t index = 0; index < count; ++index) {
        mprotect(room + index * piece, page, PROT_READ);
        mprotect(room + index * piece, page, PROT_READ | PROT_WRITE);
    }
}

static void blocks(size_t count) {
    for (size_t index = 0; index < count; ++index) {
        touched(malloc(large_block));
    }
}

static void named(size_t count) {
    char* const room = map_at(NULL, count * page, PROT_READ | PROT_WRITE);
    for (size_t index = count; index-- > 0;) {
        memsample_name_range(room + index * page, page, index % 2 ? "odd" : "even");
        touched(room + index * page);
    }
}

/* The mappings are left untouched, so that the forks are quick. */
static void forking(size_t count) {
    for (size_t index = 0; index < count; ++index) {
        map_at(NULL, piece, PROT_READ | PROT_WRITE);
    }
    for (int child = 0; child < forks; ++child) {
        if (fork() == 0) {
            free(touched(malloc(large_block)));
            _exit(0);
        }
        wait(NULL);
    }
}

int main(int count, char** words) {
    const struct {
        const char* name;
        void (*run)(size_t);
    } kinds[] = {{"descending", descending}, {"ascending", ascending}, {"scattered", scattered},
                 {"splitting", splitting},   {"blocks", blocks},       {"named", named},
                 {"forking", forking}};
    for (size_t index = 0; count == 3 && index < sizeof kinds / sizeof kinds[0]; ++index) {
        if (strcmp(words[1], kinds[index].name) == 0) {
            kinds[index].run(strtoul(words[2], NULL, 10));
            return 0;
        }
    }
    return 2;
}
