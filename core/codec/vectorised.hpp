#pragma once

// For a function with long, plain loops. GCC vectorises it for several widths, and the loader picks the widest that the
// processor has. ThreadSanitizer would crash in that choice, which comes before its own start.
// The function must be noexcept, as GCC 12 ends the program if an exception leaves it.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define MEMSAMPLE_VECTORISED                                                                                           \
    [[gnu::target_clones("arch=x86-64-v4", "avx2", "default"), gnu::optimize("O3"), gnu::flatten]]
#else
#define MEMSAMPLE_VECTORISED
#endif
