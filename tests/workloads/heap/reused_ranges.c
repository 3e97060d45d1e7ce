/* Unmaps, moves and inherits memory. Each function whose name starts with `in_` reads one range and no other, for as
 * many milliseconds as the argument says. It needs the files `first` and `second`, of 4 MiB, and `plugin.so`. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): glibc's own switch
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "memsample.h"

#define APART __attribute__((noinline))
enum { mib = 1 << 20, anonymous = MAP_PRIVATE | MAP_ANONYMOUS, read_write = PROT_READ | PROT_WRITE };

static long milliseconds;

#define READER(name)                                                                                                   \
    static APART void name(const volatile char* start) {                                                               \
        const clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);                                          \
        do {                                                                                                           \
            for (long index = 0; index < (milliseconds > 0 ? 400000 : 100); ++index) {                                 \
                (void)start[mib / 4 + index * 4096 % (mib / 2)];                                                       \
            }                                                                                                          \
        } while (milliseconds > 0 && clock() < end);                                                                   \
    }

READER(in_moved_file)
READER(in_grown_file)
READER(in_anonymous_moved_over_file)
READER(in_file_moved_over_anonymous)
READER(in_file_over_named_range)
READER(in_below_hole)
READER(in_hole)
READER(in_above_hole)
READER(in_moved_name)
READER(in_place_of_moved_name)
READER(in_file_over_block)
READER(in_rest_of_block)
READER(in_place_of_plugin)
READER(in_larger_successor)
READER(in_file_of_other_thread)
READER(in_block_that_parent_freed)
READER(in_block_that_child_freed)
READER(in_block_of_grandparent)

static char* checked(void* memory) {
    if (memory == MAP_FAILED || memory == NULL) {
        perror("reused_ranges");
        exit(1);
    }
    return memory;
}

static char* map_file(char* place, size_t bytes, const char* name) {
    const int file = open(name, O_RDONLY);
    char* const start = checked(mmap(place, bytes, PROT_READ, MAP_SHARED | (place ? MAP_FIXED : 0), file, 0));
    close(file);
    return start;
}

/* A place that is free, as one that was just unmapped is, is taken without MAP_FIXED. */
static APART char* map_plain(char* place, size_t bytes) {
    char* const start = checked(mmap(place, bytes, read_write, anonymous, -1, 0));
    return checked(place == NULL || start == place ? start : NULL);
}

static APART char* move(char* from, size_t old_bytes, char* to, size_t bytes) {
    return checked(mremap(from, old_bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, to));
}

/* Everything is unmapped at the end, so that /proc has no answer. */
static void move_files(void) {
    char* const target = map_file(NULL, (size_t)4 * mib, "first");
    char* const source = map_file(NULL, mib, "second");
    munmap(target, (size_t)4 * mib);
    in_moved_file(move(source, mib, target, mib));
    in_grown_file(checked(mremap(target, mib, (size_t)3 * mib, 0)) + (size_t)2 * mib);
    in_anonymous_moved_over_file(move(map_plain(NULL, mib), mib, target, mib));
    in_file_moved_over_anonymous(move(map_file(NULL, mib, "first"), mib, target, mib));
    munmap(target, (size_t)4 * mib);
}

static void cut_names(void) {
    char* const pool = map_plain(NULL, (size_t)4 * mib);
    memsample_name_range(pool, (size_t)4 * mib, "pool");
    munmap(pool + mib, mib);
    in_hole(map_plain(pool + mib, mib));
    in_file_over_named_range(map_file(pool + (size_t)3 * mib, mib, "first"));
    in_below_hole(pool);
    in_above_hole(pool + (size_t)2 * mib);
    in_moved_name(move(pool, mib, map_plain(NULL, mib), mib));
    in_place_of_moved_name(map_plain(pool, mib));
}

static APART void cover_block(void) {
    char* const block = checked(valloc((size_t)2 * mib));
    in_file_over_block(map_file(block, mib, "second"));
    in_rest_of_block(block + mib);
}

static void replace_plugin(void) {
    void* const plugin = checked(dlopen("./plugin.so", RTLD_NOW));
    char* const table = checked(dlsym(plugin, "table"));
    memsample_name_range(table, mib, "plugin's table");
    char* const source = map_file(NULL, mib, "second");
    dlclose(plugin);
    in_place_of_plugin(move(source, mib, table, mib));
}

static void cover_with_larger(void) {
    char* const room = map_plain(NULL, (size_t)4 * mib);
    munmap(room, (size_t)4 * mib);
    munmap(map_plain(room + (size_t)2 * mib, mib), mib);
    in_larger_successor(map_plain(room + mib, (size_t)2 * mib) + mib);
    printf("%p\n", (void*)(room + mib));
}

static _Atomic int step;

static void* read_then_spin(void* start) {
    // It makes no system call between its last read and the other thread's munmap.
    in_file_of_other_thread(start);
    for (step = 1; step == 1;) {
        __builtin_ia32_pause();
    }
    return NULL;
}

static void unmap_under_thread(void) {
    char* const start = map_file(NULL, mib, "first");
    // A stack among the variables can't be taken for the range that is read.
    static _Alignas(4096) char stack[mib];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, sizeof stack);
    pthread_t thread;
    pthread_create(&thread, &attributes, read_then_spin, start);
    while (step == 0) {
        usleep(100);
    }
    munmap(start, mib);
    step = 2;
    pthread_join(thread, NULL);
}

static APART char* make_early(void) {
    return checked(malloc(mib));
}

static APART char* make_lasting(void) {
    return checked(malloc((size_t)2 * mib));
}

static void inherit(void) {
    char* const early = make_early();
    char* const lasting = make_lasting();
    int gate[2];
    if (fflush(stdout) != 0 || pipe(gate) != 0) {
        exit(1);
    }
    if (fork() == 0) {
        char none = 0;
        close(gate[1]);
        if (read(gate[0], &none, 1) == 0 && fork() == 0) {
            in_block_of_grandparent(lasting);
            _exit(0);
        }
        wait(NULL);
        in_block_that_parent_freed(early);
        free(lasting);
        _exit(0);
    }
    free(early);
    close(gate[1]);
    wait(NULL);
    in_block_that_child_freed(lasting);
}

int main(int count, char** words) {
    milliseconds = count > 1 ? atol(words[1]) : 0;
    inherit();
    move_files();
    cut_names();
    cover_block();
    replace_plugin();
    cover_with_larger();
    unmap_under_thread();
    return 0;
}
