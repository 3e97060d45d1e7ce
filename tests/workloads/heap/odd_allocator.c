/* An allocator that nobody knows, in two libraries. With -DSTORE, this is the one that maps memory: once at its start,
   and then for each large block. Otherwise it is the one that has the standard names. It is for one thread. */

#include <stddef.h>
#include <string.h>
#include <sys/mman.h>

void* take_from_store(size_t size);
void give_to_store(void* block);

#ifdef STORE

enum { header_bytes = 64, large_bytes = 115000, arena_bytes = 8 << 20 };

static char* arena;
static size_t used;

static char* map_bytes(size_t size) {
    char* const start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start != MAP_FAILED ? start : NULL;
}

static char* first_arena;

__attribute__((constructor)) static void map_early(void) {
    first_arena = map_bytes(arena_bytes);
}

void* take_from_store(size_t size) {
    char* start = NULL;
    if (size >= large_bytes) {
        start = map_bytes(size + header_bytes);
    } else {
        /* Other libraries may allocate before this one's constructor has run. */
        if (arena == NULL || (first_arena != NULL && arena != first_arena)) {
            arena = first_arena != NULL ? first_arena : map_bytes(arena_bytes);
            used = 0;
        }
        start = arena + used;
        used += (size / header_bytes + 2) * header_bytes;
    }
    if (start == NULL) {
        return NULL;
    }
    memcpy(start, &size, sizeof size);
    return start + header_bytes;
}

void give_to_store(void* block) {
    size_t size = 0;
    char* const start = (char*)block - header_bytes;
    memcpy(&size, start, sizeof size);
    if (size >= large_bytes) {
        munmap(start, size + header_bytes);
    }
}

#else

void* malloc(size_t size) {
    return take_from_store(size);
}

void free(void* block) {
    if (block != NULL) {
        give_to_store(block);
    }
}

/* These go through the exported names, and so through any hook, a second time. */
void* calloc(size_t count, size_t size) {
    void* const block = malloc(count * size);
    return memset(block, 0, count * size);
}

void* aligned_alloc(size_t alignment, size_t size) {
    return alignment <= 64 ? malloc(size) : NULL;
}

void* realloc(void* old, size_t size) {
    size_t old_size = 0;
    void* const block = malloc(size);
    if (old != NULL) {
        memcpy(&old_size, (char*)old - 64, sizeof old_size);
        memcpy(block, old, old_size < size ? old_size : size);
        free(old);
    }
    return block;
}

void free_sized(void* block, size_t size) {
    (void)size;
    give_to_store(block);
}

void free_aligned_sized(void* block, size_t alignment, size_t size) {
    (void)alignment;
    (void)size;
    give_to_store(block);
}

#endif
