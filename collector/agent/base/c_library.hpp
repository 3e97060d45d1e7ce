#pragma once

// The parts of glibc that not every program has. Before 2.34 the functions for threads are in libpthread, and loading
// that into a program without threads would make it pay for atomic operations.

#include <pthread.h>

namespace memsample::agent {

/// Each is null where it is missing.
struct OptionalParts {
    int (*clock_of_thread)(pthread_t, clockid_t*);
    // Unlike the macros of <pthread.h>, these also run the handler when a longjmp leaves the function.
    void (*push_cleanup)(_pthread_cleanup_buffer*, void (*handler)(void*), void* argument);
    void (*pop_cleanup)(_pthread_cleanup_buffer*, int runs_handler);
    const volatile char* is_single_threaded;
};

#pragma GCC visibility push(hidden)
extern OptionalParts c_library;
#pragma GCC visibility pop

void find_optional_parts();

/// Without it, a thread has neither its id in memory nor a list of robust futexes.
inline bool has_thread_library() {
    return c_library.clock_of_thread != nullptr;
}

/// False where the C library doesn't tell, as before 2.32.
inline bool is_known_single_threaded() {
    return c_library.is_single_threaded != nullptr && *c_library.is_single_threaded != 0;
}

} // namespace memsample::agent
