/* A JIT compiler for x86-64 that puts two functions at one address in turn, and then moves the second. Each of the
 * three runs equally long. With the argument `late` it writes its jitdump only at the end, as a runtime with a buffer
 * does. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { page = 4096, load_record = 0, move_record = 1, lines_record = 2 };

static FILE* dump;
static int is_late;

static uint64_t time_of(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void write_record(uint64_t kind, const uint64_t* words, size_t count, const char* text, const void* code,
                         size_t code_size) {
    const size_t text_size = text != NULL ? strlen(text) + 1 : 0;
    const uint64_t header[] = {kind | (16 + 8 * count + text_size + code_size) << 32, time_of(CLOCK_MONOTONIC)};
    fwrite(header, sizeof header, 1, dump);
    fwrite(words, sizeof *words, count, dump);
    fwrite(text != NULL ? text : "", 1, text_size, dump);
    fwrite(code != NULL ? code : "", 1, code_size, dump);
    if (!is_late) {
        fflush(dump);
    }
}

/* mov ecx, 1 << 16; again: imul rax, rax; dec ecx; jnz again; ret; and a constant that is never run */
static uint8_t loop[] = {0xb9, 0, 0, 1, 0, 0x48, 0x0f, 0xaf, 0xc0, 0xff, 0xc9, 0x75, 0xf8, 0xc3, 0};

static void compile(uint8_t* place, const char* name, uint8_t line) {
    const uint64_t address = (uint64_t)place;
    /* Where the records come in time, nothing else tells the functions apart. */
    loop[sizeof loop - 1] = is_late ? line : 0;
    memcpy(place, loop, sizeof loop);
    write_record(lines_record, (uint64_t[]){address, 1, address, line}, 4, "/src/script.txt", NULL, 0);
    write_record(load_record, (uint64_t[]){0, address, address, sizeof loop, line}, 5, name, loop, sizeof loop);
}

static void run(const uint8_t* place) {
    void (*function)(void);
    memcpy(&function, &place, sizeof function);
    for (const uint64_t start = time_of(CLOCK_THREAD_CPUTIME_ID);
         time_of(CLOCK_THREAD_CPUTIME_ID) < start + 100000000;) {
        function();
    }
    /* Code is no longer in use by the time that a runtime frees it. */
    usleep(is_late ? 300000 : 0);
}

int main(int count, char** words) {
    static char buffer[page];
    char name[32];
    is_late = count > 1 && strcmp(words[1], "late") == 0;
    snprintf(name, sizeof name, "jit-%d.dump", getpid());
    dump = fopen(name, "w+");
    setvbuf(dump, buffer, _IOFBF, sizeof buffer);
    uint8_t* const code = mmap(NULL, page, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED || mmap(NULL, page, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED) {
        return 1;
    }
    const uint32_t header[10] = {0x4a695444, 1, sizeof header, 62, 0, (uint32_t)getpid()};
    fwrite(header, sizeof header, 1, dump);

    compile(code, "first", 11);
    run(code);
    compile(code, "second", 22);
    run(code);
    uint8_t* const moved = memcpy(code + page / 2, code, sizeof loop);
    write_record(move_record, (uint64_t[]){0, (uint64_t)moved, (uint64_t)code, (uint64_t)moved, sizeof loop, 22}, 6,
                 NULL, NULL, 0);
    run(moved);
    return fclose(dump);
}
