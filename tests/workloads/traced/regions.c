/* Makes known numbers of stores to memory whose owner changes, or which shares its pages with others. */

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* GCC would otherwise merge the functions that have the same code. */
#if __has_attribute(noipa)
#define APART __attribute__((noipa))
#else
#define APART __attribute__((noinline))
#endif

enum { page = 4096, side = 1024 };

double matrix[side][side];
char small_one[24];
char small_two[24];

APART static void store_to(volatile char* start, size_t count, size_t step) {
    for (size_t index = 0; index < count; ++index) {
        start[index * step] = 1;
    }
}

/* One pass through this reaches two pages by a single register. */
APART static void store_to_both_sides(volatile char* border) {
    border[-1] = 1;
    border[0] = 1;
}

/* The stores keep these from being mere jumps, which would leave no frame. */
APART static char* first_owner(size_t bytes) {
    char* volatile block = malloc(bytes);
    return block;
}

APART static char* second_owner(size_t bytes) {
    char* volatile block = malloc(bytes);
    return block;
}

APART static char* first_mapping(char* place) {
    char* volatile start =
        mmap(place, 16 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    return start;
}

APART static char* second_mapping(char* place) {
    char* volatile start =
        mmap(place, 16 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    return start;
}

/* The first owner gets 30 stores a round, and the second 20, at the same addresses. */
static void take_turns(size_t bytes) {
    for (int round = 0; round < 100; ++round) {
        for (int turn = 0; turn < 2; ++turn) {
            char* const block = turn == 0 ? first_owner(bytes) : second_owner(bytes);
            store_to(block, turn == 0 ? 30 : 20, bytes / 32);
            free(block);
        }
    }
}

/* Small blocks of both owners lie side by side, and get 3 and 2 stores a round. */
static void share_pages(void) {
    static char* blocks[1000];
    for (int index = 0; index < 1000; ++index) {
        blocks[index] = index % 2 == 0 ? first_owner(24) : second_owner(24);
    }
    for (int round = 0; round < 100; ++round) {
        for (int index = 0; index < 1000; ++index) {
            store_to(blocks[index], index % 2 == 0 ? 3 : 2, 8);
        }
    }
}

static void change_mappings(void) {
    char* const room = mmap(NULL, 32 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int round = 0; round < 100; ++round) {
        store_to(first_mapping(room), 30, page / 2);
        store_to(second_mapping(room), 20, page / 2);
    }
    first_mapping(room);
    store_to_both_sides(second_mapping(room + 16 * page));
}

static void walk_variables(void) {
    for (int column = 0; column < side; ++column) {
        store_to((char*)&matrix[0][column], side, sizeof matrix[0]);
    }
    store_to(small_one, 3, 8);
    store_to(small_two, 2, 8);
}

int main(int count, char** arguments) {
    const char* const name = count > 1 ? arguments[1] : "";
    if (strcmp(name, "small") == 0) {
        take_turns(2000);
    } else if (strcmp(name, "large") == 0) {
        take_turns(3 << 20);
    } else if (strcmp(name, "shared") == 0) {
        share_pages();
    } else if (strcmp(name, "mapped") == 0) {
        change_mappings();
    } else {
        walk_variables();
    }
    return 0;
}
