/* What depends on the version of glibc, on the kernel or on the processor. It needs only glibc 2.28.
   With no argument, it allocates in a library's initialiser, in its own code, in a thread and in a plugin.
   With `execs`, busy children each start a busy program that has no agent, in each of several ways.
   With `unloads`, threads allocate in a plugin while another loads and unloads a library. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

extern char* early_block;
extern int saw_agent_variables;

enum { block_bytes = 16 << 20 };

static void* plugin;
static void* (*call_plugin)(size_t);
static atomic_int is_done;

static double cpu_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((noinline)) static void work_on(volatile char* block, size_t bytes, double seconds) {
    const double end = cpu_seconds() + seconds;
    do {
        for (size_t at = 0; at < bytes; at += 64) {
            ++block[at];
        }
    } while (cpu_seconds() < end);
}

static void keep_busy(double seconds) {
    static char room[1 << 18];
    work_on(room, sizeof room, seconds);
}

__attribute__((noinline)) static void allocate_in_program(void) {
    char* const block = malloc(block_bytes);
    work_on(block, block_bytes, 0.2);
    free(block);
}

__attribute__((noinline)) static void* allocate_in_thread(void* unused) {
    char* const block = calloc(block_bytes, 1);
    work_on(block, block_bytes, 0.2);
    free(block);
    return unused;
}

static int allocate(void) {
    pthread_t thread;
    work_on(early_block, block_bytes, 0.2);
    allocate_in_program();
    pthread_create(&thread, NULL, allocate_in_thread, NULL);
    pthread_join(thread, NULL);
    work_on(call_plugin(block_bytes), block_bytes, 0.2);
    FILE* const shell = popen("echo from a shell", "r");
    char line[64] = "";
    const int has_line = fgets(line, sizeof line, shell) != NULL;
    printf("%s%d %d %d\n", has_line ? line : "", pclose(shell), system("exit 3"), saw_agent_variables);
    return 0;
}

static void exec_by(int way, char** arguments) {
    void (*exec_in_plugin)(char**);
    *(void**)&exec_in_plugin = dlsym(plugin, "exec_in_plugin");
    // The loader's own request keeps the agent out of the next program.
    setenv("LD_DEBUG", "", 1);
    if (way == 0) {
        execv("/no/such/program", arguments);
        keep_busy(0.02);
        execv(arguments[0], arguments);
    } else if (way == 1) {
        syscall(SYS_execve, arguments[0], arguments, environ);
    } else if (way == 2) {
        fexecve(open(arguments[0], O_RDONLY), arguments, environ);
    } else {
        exec_in_plugin(arguments);
    }
}

static int exec_many(char* program) {
    char* arguments[] = {program, "busy", NULL};
    int survivors = 0;
    for (int round = 0; round < 24; ++round) {
        const pid_t child = fork();
        if (child == 0) {
            // Some exec at about the time when their ticks start.
            keep_busy(0.006 * round);
            exec_by(round % 4, arguments);
            perror("exec");
            _exit(1);
        }
        int status = -1;
        waitpid(child, &status, 0);
        survivors += status == 0;
        if (status != 0) {
            printf("way %d ended with %#x\n", round % 4, (unsigned)status);
            fflush(stdout);
        }
    }
    printf("%d survived\n", survivors);
    return 0;
}

static void* allocate_until_done(void* unused) {
    void (*churn_in_plugin)(void);
    *(void**)&churn_in_plugin = dlsym(plugin, "churn_in_plugin");
    while (!is_done) {
        churn_in_plugin();
    }
    return unused;
}

static int unload_many(void) {
    pthread_t threads[2];
    for (int index = 0; index < 2; ++index) {
        pthread_create(&threads[index], NULL, allocate_until_done, NULL);
    }
    int loads = 0;
    for (int round = 0; round < 1000; ++round) {
        void* const library = dlopen(round % 2 == 0 ? "libm.so.6" : "libresolv.so.2", RTLD_NOW);
        loads += library != NULL && dlclose(library) == 0;
    }
    is_done = 1;
    for (int index = 0; index < 2; ++index) {
        pthread_join(threads[index], NULL);
    }
    printf("%d loads\n", loads);
    return 0;
}

int main(int count, char** arguments) {
    const char* const task = count > 1 ? arguments[1] : "";
    if (strcmp(task, "busy") == 0) {
        keep_busy(0.03);
        return 0;
    }
    if (dlerror() != NULL || (plugin = dlopen("libplugin.so", RTLD_NOW | RTLD_DEEPBIND)) == NULL) {
        return 1;
    }
    *(void**)&call_plugin = dlsym(plugin, "call_plugin");
    return strcmp(task, "execs") == 0     ? exec_many(arguments[0])
           : strcmp(task, "unloads") == 0 ? unload_many()
                                          : allocate();
}
