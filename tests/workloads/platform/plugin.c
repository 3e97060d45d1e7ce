/* A library that the program loads later, bound deeply, so that its calls go past every preloaded hook. */

#include <stdlib.h>
#include <unistd.h>

void* plugin_block;

__attribute__((noinline)) static void allocate_in_plugin(size_t bytes) {
    plugin_block = malloc(bytes);
}

void* call_plugin(size_t bytes) {
    allocate_in_plugin(bytes);
    return plugin_block;
}

void churn_in_plugin(void) {
    void* volatile block = malloc(100);
    free(block);
}

void exec_in_plugin(char** arguments) {
    execv(arguments[0], arguments);
}
