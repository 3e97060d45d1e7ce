/* Puts other memory in place of a page of its own code, in the way that its argument names, and runs that page.
 * With `other` as a second argument the page gets other code. With `wait` it runs until it is killed. */

#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { page = 4096, entries = 1 << 20, code = PROT_READ | PROT_EXEC, data = PROT_READ | PROT_WRITE };

long moved_table[entries];

__attribute__((noinline, section("moved"), aligned(page))) long moved_walk(long steps) {
    long sum = 0;
    for (long step = 0; step < steps; ++step) {
        sum += moved_table[(step * 4099 + sum) & (entries - 1)];
    }
    return sum;
}
__asm__(".pushsection moved, \"ax\"; .balign 4096; .popsection");
extern char __start_moved[];

static void* map_page(void* place, int protection, int file) {
    const int flags = (file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED) | (place != NULL ? MAP_FIXED : 0);
    return mmap(place, page, protection, flags, file, 0);
}

static void replace_page(const char* way, const char* bytes) {
    char* const text = __start_moved;
    if (strcmp(way, "mmap") == 0) {
        mprotect(memcpy(map_page(text, data, -1), bytes, page), page, code);
    } else if (strcmp(way, "writable") == 0) {
        map_page(text, code | data, -1);
        /* The recorder is to see the page while it is still empty. */
        usleep(300000);
        memcpy(text, bytes, page);
    } else if (strcmp(way, "memfd") == 0) {
        const int file = memfd_create("text", 0);
        if (write(file, bytes, page) == page) {
            map_page(text, code, file);
        }
    } else {
        const int protects_first = strcmp(way, "mremap") == 0;
        char* const copy = memcpy(map_page(NULL, data, -1), bytes, page);
        mprotect(copy, page, protects_first ? code : data);
        mremap(copy, page, page, MREMAP_MAYMOVE | MREMAP_FIXED, text);
        mprotect(text, page, code);
    }
}

int main(int count, char** words) {
    /* dec %rdi; jnz back; xor %eax, %eax; ret */
    static char bytes[page] = "\x48\xff\xcf\x75\xfb\x31\xc0\xc3";
    const char* const option = count > 2 ? words[2] : "";
    if (strcmp(option, "other") != 0) {
        memcpy(bytes, __start_moved, page);
    }
    replace_page(words[1], bytes);
    puts("ready");
    fflush(stdout);
    long sum = 0;
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end || strcmp(option, "wait") == 0;) {
        sum += moved_walk(100000);
    }
    /* The page can be compared only while the process lives. */
    usleep(400000);
    return sum != 0;
}
