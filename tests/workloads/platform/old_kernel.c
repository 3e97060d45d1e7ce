/* Preloaded into memsample, this refuses `remove_on_exec`, as Linux does before 5.13. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdint.h>
#include <sys/syscall.h>

long syscall(long number, long first, long second, long third, long fourth, long fifth, long sixth) {
    enum { flags_word = 5, remove_on_exec = 36 };
    if (number == SYS_perf_event_open && (((const uint64_t*)first)[flags_word] >> remove_on_exec & 1) != 0) {
        errno = EINVAL;
        return -1;
    }
    long (*next)(long, ...);
    *(void**)&next = dlsym(RTLD_NEXT, "syscall");
    return next(number, first, second, third, fourth, fifth, sixth);
}
