// Calls a Go library from two threads. With LIBRARY defined it loads that file with dlopen, and only once it has worked
// long enough for bursts to have begun. Otherwise it is linked to the library.

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

long CountNodes(long trees);

static long (*count_nodes)(long trees);

static unsigned long work_in_c(void) {
    enum { slots = 1 << 16, steps = 5000000 };
    static unsigned long table[slots];
    unsigned long state = 1;
    for (long step = 0; step < steps; ++step) {
        state = state * 6364136223846793005UL + table[state >> 48]++;
    }
    return state;
}

static void* call_go(void* result) {
    *(long*)result = count_nodes(200);
    return NULL;
}

int main(void) {
    printf("%lu\n", work_in_c());
#ifdef LIBRARY
    void* library = dlopen(LIBRARY, RTLD_NOW);
    if (library == NULL) {
        fprintf(stderr, "%s\n", dlerror());
        return EXIT_FAILURE;
    }
    count_nodes = (long (*)(long))dlsym(library, "CountNodes");
#else
    count_nodes = CountNodes;
#endif
    long results[2];
    pthread_t thread;
    if (pthread_create(&thread, NULL, call_go, &results[0]) != 0) {
        return EXIT_FAILURE;
    }
    call_go(&results[1]);
    pthread_join(thread, NULL);
    printf("%ld %ld %lu\n", results[0], results[1], work_in_c());
    return EXIT_SUCCESS;
}
