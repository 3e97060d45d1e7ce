// Read-only code that changes with no store of the program's.

#include "scenario.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

extern "C" int patched_number();

asm(R"(
    .text
    .globl patched_number
    .type patched_number, @function
patched_number:
    mov $0, %eax
    ret
    .size patched_number, . - patched_number
)");

namespace {

off_t place_of_number() {
    return reinterpret_cast<off_t>(&patched_number) + 1;
}

template <class Patch> void patch_while_busy(int (*function)(), Patch patch) {
    int number = 0;
    keep_busy([&] {
        require(patch(++number), "the code can be patched");
        require(function() == number, "patched code runs as it is now");
    });
}

void patch_by_proc() {
    keep_busy([] { patched_number(); });
    const int memory = open("/proc/self/mem", O_RDWR);
    patch_while_busy(patched_number, [&](int number) {
        return pwrite(memory, &number, sizeof number, place_of_number()) == sizeof number;
    });
}

void patch_by_child() {
    keep_busy([] { patched_number(); });
    const int memory = open("/proc/self/mem", O_RDWR);
    for (int number = 1; number < 20; ++number) {
        if (fork() == 0) {
            lseek(memory, place_of_number(), SEEK_SET);
            _exit(write(memory, &number, sizeof number) == sizeof number ? 0 : 1);
        }
        wait(nullptr);
        for (int round = 0; round < 5000; ++round) {
            require(churn(1) != 0 && patched_number() == number, "patched code runs as it is now");
        }
    }
}

/// As a debugger would, of which no agent knows. It takes effect within a moment.
void patch_unseen() {
    keep_busy([] { patched_number(); });
    const int memory = open("/proc/self/mem", O_RDWR);
    int number = 5;
    const iovec piece{&number, sizeof number};
    require(pwritev(memory, &piece, 1, place_of_number()) == sizeof number, "the code can be patched");
    while (patched_number() != number) {
        churn(1);
    }
    keep_busy([&] { require(patched_number() == number, "patched code stays so"); });
}

void patch_file() {
    constexpr std::array<std::uint8_t, 6> return_zero{0xb8, 0, 0, 0, 0, 0xc3};
    const int file = open("code", O_RDWR | O_CREAT, 0700);
    require(write(file, return_zero.data(), return_zero.size()) > 0, "the code can be written");
    void* const code = mmap(nullptr, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
    patch_while_busy(reinterpret_cast<int (*)()>(code),
                     [&](int number) { return pwrite(file, &number, sizeof number, 1) == sizeof number; });
}

} // namespace

Scenarios patch_scenarios() {
    return {{"patch_by_proc", patch_by_proc},
            {"patch_by_child", patch_by_child},
            {"patch_unseen", patch_unseen},
            {"patch_file", patch_file}};
}
