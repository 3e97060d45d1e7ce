// What the corpus's programs share. Each has one problem, and runs its mended form when it is given an argument.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define KERNEL __attribute__((noinline)) static

/// Keeps the compiler from dropping or merging the passes over some data.
static inline void keep(const void* data) {
    __asm__ volatile("" : : "r"(data) : "memory");
}

static inline uint64_t next_random(uint64_t* state) {
    *state = *state * 6364136223846793005UL + 1442695040888963407UL;
    return *state >> 24;
}

/// Memory that has been written to, in pages of the asked size whatever the system's default is.
static inline void* pages(size_t bytes, int are_huge) {
    const size_t huge_page = 2 << 20;
    void* const data = aligned_alloc(huge_page, (bytes + huge_page - 1) / huge_page * huge_page);
    madvise(data, bytes, are_huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    memset(data, 0, bytes);
    keep(data);
    return data;
}

/// The numbers from 0 to `count`, in a random order if that is asked for.
static inline uint32_t* numbers(uint32_t count, int are_shuffled) {
    uint32_t* const all = (uint32_t*)malloc(count * sizeof(uint32_t));
    uint64_t state = 1;
    for (uint32_t index = 0; index < count; ++index) {
        const uint32_t other = are_shuffled ? (uint32_t)(next_random(&state) % (index + 1)) : index;
        all[index] = all[other];
        all[other] = index;
    }
    return all;
}
