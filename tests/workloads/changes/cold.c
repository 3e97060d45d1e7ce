// A server that fills 64 MiB, and then keeps using some of it. It prints "ready", moves on to other pages at SIGUSR1,
// and ends at SIGTERM.
//
// private: one process uses 4 MiB of a mapping, and 2 MiB of a variable. That is little enough to stay in the TLBs.
// shared:  two children use 8 MiB each of shared memory, and their parent sleeps.
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { page = 4096, mib = 1 << 20, pool_bytes = 64 * mib };

static char variable[32 * mib];
static volatile sig_atomic_t moves;
static volatile sig_atomic_t is_ending;

static void on_signal(int signal) {
    moves += signal == SIGUSR1;
    is_ending = signal == SIGTERM;
}

/// It has pages that can't be touched on either side, so that the kernel merges it with nothing.
static char* filled_mapping(size_t bytes, int sharing) {
    char* const room = mmap(NULL, bytes + (size_t)2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char* const data = mmap(room + page, bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    for (size_t offset = 0; offset < bytes; offset += page) {
        data[offset] = 1;
    }
    return data;
}

__attribute__((noinline)) static void use(volatile char* data, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += page) {
        ++data[offset];
    }
}

static void say_ready(void) {
    puts("ready");
    fflush(stdout);
}

int main(int argc, char** argv) {
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    signal(SIGUSR1, on_signal);
    signal(SIGTERM, on_signal);
    if (argc > 1 && strcmp(argv[1], "shared") == 0) {
        char* const pool = filled_mapping(pool_bytes, MAP_SHARED);
        for (size_t child = 0; child < 2; ++child) {
            if (fork() == 0) {
                prctl(PR_SET_PDEATHSIG, SIGTERM);
                prctl(PR_SET_NAME, "worker");
                while (!is_ending) {
                    use(pool + child * 8 * mib, (size_t)8 * mib);
                }
                return 0;
            }
        }
        say_ready();
        while (!is_ending) {
            usleep(10000);
        }
        return 0;
    }
    char* const pool = filled_mapping(pool_bytes, MAP_PRIVATE);
    filled_mapping((size_t)16 * mib, MAP_PRIVATE);
    use(variable, sizeof variable);
    say_ready();
    while (!is_ending) {
        use(pool + (size_t)moves * 4 * mib, (size_t)4 * mib);
        use(variable, (size_t)2 * mib);
    }
}
