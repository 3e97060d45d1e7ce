/* Usage: unseen both|free|filter. Each uses memory in a way that could be given to the wrong call. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum { block_bytes = 100000 };

static void* volatile kept;

__attribute__((noinline)) static void* map(size_t size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

__attribute__((noinline)) static void touch(volatile char* block) {
    for (int at = 0; at < block_bytes; at += 100) {
        block[at] = 1;
    }
}

/* One line, and one call chain, gets memory both ways. */
static void use_both(void) {
    for (int round = 0; round < 5; ++round) {
        const size_t size = round % 2 == 0 ? 1 << 20 : 3 << 20;
        kept = round % 2 == 0 ? malloc(size) : mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); // both
    }
}

/* `distance` is from the start of the C library to its `free`, so no table of the loader's is asked. */
static void free_unseen(void* block, const char* distance) {
    Dl_info library;
    dladdr((void*)&dladdr, &library);
    ((void (*)(void*))((char*)library.dli_fbase + strtoul(distance, NULL, 16)))(block);
}

static int install_filter(void) {
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    const struct sock_fprog filter = {1, &allow};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0;
}

int main(int count, char** words) {
    if (count > 1 && strcmp(words[1], "both") == 0) {
        use_both();
        kept = map(5 << 20);
        return 0;
    }
    if (count > 2 && strcmp(words[1], "free") == 0) {
        kept = malloc(block_bytes); // first
        void* const first = kept;
        free_unseen(first, words[2]);
        touch(first);
        kept = malloc(block_bytes); // second
        touch(kept);
        return kept == first ? 0 : 1;
    }
    kept = malloc(32 << 20); // before the filter
    if (install_filter() != 0) {
        return 1;
    }
    free(kept);
    kept = malloc(32 << 20);
    memset(kept, 1, 32 << 20);
    return 0;
}
