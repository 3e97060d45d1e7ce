/* Lets a program tell memsample about itself. It needs no library, and does nothing unless the program is being
 * recorded. Any thread may call these. Names are copied, and cut to 200 bytes. */
#ifndef MEMSAMPLE_H
#define MEMSAMPLE_H

#include <dlfcn.h>
#include <stddef.h>

static __inline__ void memsample_request(int request, const void* start, size_t size, const char* name) {
    /* NOLINTBEGIN(modernize-*): this is C too. */
    static void* known; /* its own address once the agent is known to be absent */
    union {
        void* address;
        void (*call)(int, const void*, size_t, const char*);
    } agent;
    agent.address = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (!agent.address) {
        agent.address = dlsym(NULL, "memsample_annotate");
        if (!agent.address) {
            dlerror();
            agent.address = &known;
        }
        __atomic_store_n(&known, agent.address, __ATOMIC_RELAXED);
    }
    if (agent.address != &known) {
        agent.call(request, start, size, name);
    }
}

/* Starts a phase, which lasts until the next call. Phases with one name are one phase. NULL ends it. */
static __inline__ void memsample_phase(const char* name) {
    memsample_request(1, NULL, 0, name);
}

/* Makes these bytes an object of this name, until they are freed or named again. NULL forgets the name. */
static __inline__ void memsample_name_range(const void* start, size_t size, const char* name) {
    memsample_request(2, start, size, name);
}

/* Between these two, no thread's accesses are stored. Allocations still are. They don't nest. */
static __inline__ void memsample_pause(void) {
    memsample_request(3, NULL, 0, NULL);
}
static __inline__ void memsample_resume(void) {
    memsample_request(4, NULL, 0, NULL);
}
/* NOLINTEND(modernize-*) */

#endif
