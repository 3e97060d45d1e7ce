/* Loads libplugin.so, which only its own run path can find. Usage: plugin_host deep|namespace lazy|now ROUNDS */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What glibc's allocator in the first namespace has handed out. */
static size_t bytes_from_glibc(void) {
    const struct mallinfo2 use = mallinfo2();
    return use.uordblks + use.hblkhd;
}

static int use_plugin(int has_namespace, int binding, int is_last) {
    void* const plugin =
        has_namespace ? dlmopen(LM_ID_NEWLM, "libplugin.so", binding) : dlopen("libplugin.so", binding | RTLD_DEEPBIND);
    if (plugin == NULL) {
        printf("failed: %s\n", dlerror());
        return 1;
    }
    if (!is_last) {
        return dlclose(plugin);
    }
    void (*const work)(void) = (void (*)(void))dlsym(plugin, "work");
    void* (*const make)(size_t) = (void* (*)(size_t))dlsym(plugin, "make");
    void (*const drop)(void*) = (void (*)(void*))dlsym(plugin, "drop");
    work();

    size_t before = bytes_from_glibc();
    void* const theirs = make(180002);
    const int theirs_is_glibcs = bytes_from_glibc() >= before + 180002;
    drop(theirs);
    before = bytes_from_glibc();
    void* volatile ours = malloc(190002);
    const int ours_is_glibcs = bytes_from_glibc() >= before + 190002;
    (theirs_is_glibcs && ours_is_glibcs ? drop : free)(ours);
    printf("from glibc: plugin %d, host %d\n", theirs_is_glibcs, ours_is_glibcs);
    return 0;
}

int main(int count, char** words) {
    int status = count == 4 ? 0 : 2;
    for (int left = status == 0 ? atoi(words[3]) : 0; left > 0 && status == 0; --left) {
        status = use_plugin(strcmp(words[1], "namespace") == 0, strcmp(words[2], "now") == 0 ? RTLD_NOW : RTLD_LAZY,
                            left == 1);
    }
    return status;
}
