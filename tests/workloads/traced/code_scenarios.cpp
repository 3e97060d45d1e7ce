#include "scenario.hpp"

#include <dlfcn.h>
#include <immintrin.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <numeric>
#include <stdexcept>
#include <thread>
#include <vector>

extern "C" {
int patched();
/// Adds one to `counter` in a restartable sequence. Returns 0 if that was aborted.
int add_restartably(std::ptrdiff_t area, long* counter);
int far_return();
}

asm(R"(
    .text
    .balign 4096
    .globl patched, add_restartably, far_return
patched:
    mov $0, %eax
    ret
    .balign 4096

add_restartably:
    lea 4f(%rip), %rax
    mov %rax, %fs:8(%rdi)
1:  mov (%rsi), %rax
    .rept 20
    pause
    .endr
    inc %rax
    mov %rax, (%rsi)
2:  mov $1, %eax
    ret
    .long 0x53053053
3:  xor %eax, %eax
    ret
    .section .data.rel.ro, "aw"
    .balign 32
4:  .quad 0, 1b, 2b - 1b, 3b
    .text

far_return:
    mov %cs, %eax
    push %rax
    lea 1f(%rip), %rax
    push %rax
    lretq
1:  mov $6, %eax
    ret
)");

namespace {

[[gnu::noinline]] void throw_from(int depth, int& destroyed) {
    const std::unique_ptr<int, void (*)(int*)> counter(&destroyed, [](int* count) { ++*count; });
    if (depth == 0) {
        throw std::runtime_error("thrown");
    }
    if (depth > 0) {
        throw_from(depth - 1, destroyed);
    }
}

void exceptions() {
    const auto throw_and_catch = [] {
        int destroyed = 0;
        try {
            throw_from(3, destroyed);
        } catch (const std::exception& error) {
            require(destroyed == 4 && error.what() == std::string("thrown"), "an exception unwinds");
        }
    };
    std::thread other([&] { keep_busy(throw_and_catch); });
    keep_busy(throw_and_catch);
    other.join();
}

void coroutines() {
    static ucontext_t caller;
    static ucontext_t coroutine;
    static int turns = 0;
    std::vector<char> stack(64 << 10);
    getcontext(&coroutine);
    coroutine.uc_stack = {stack.data(), 0, stack.size()};
    makecontext(
        &coroutine,
        [] {
            while (turns >= 0) {
                turns += churn(1) != 0 ? 1 : 0;
                swapcontext(&coroutine, &caller);
            }
        },
        0);
    keep_busy([] {
        const int before = turns;
        swapcontext(&caller, &coroutine);
        require(turns == before + 1, "a coroutine takes its turn");
    });
}

/// The two plugins have different code at the same address.
void plugins() {
    const std::filesystem::path folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    keep_busy([&] {
        for (const int number : {1, 2}) {
            void* const plugin = dlopen((folder / ("libplugin" + std::to_string(number) + ".so")).c_str(), RTLD_NOW);
            require(reinterpret_cast<int (*)()>(dlsym(plugin, "plugin_number"))() == number,
                    "a plugin's own code runs");
            dlclose(plugin);
        }
        for (int round = 0; round < 1000; ++round) {
            churn(1);
        }
    });
}

void generated_code() {
    auto* const code = static_cast<std::uint8_t*>(
        mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    // A jump, and then `mov (%rdi), %eax; add $number, %eax; ret`.
    const std::array<std::uint8_t, 10> bytes{0xeb, 0, 0x8b, 0x07, 0x05, 0, 0, 0, 0, 0xc3};
    std::memcpy(code, bytes.data(), bytes.size());
    int number = 0;
    keep_busy([&] {
        std::memcpy(code + 5, &++number, sizeof number);
        require(reinterpret_cast<int (*)(const int*)>(code)(&number) == 2 * number, "rewritten code runs");
    });
}

void hot_patch() {
    auto* const code = reinterpret_cast<std::uint8_t*>(&patched);
    int number = 0;
    keep_busy([&] {
        mprotect(code, 4096, PROT_READ | PROT_WRITE);
        std::memcpy(code + 1, &++number, sizeof number);
        mprotect(code, 4096, PROT_READ | PROT_EXEC);
        require(patched() == number, "patched code runs");
        for (int round = 0; round < 1000; ++round) {
            churn(1);
        }
    });
}

/// Two threads on one CPU lose no increment, as long as the kernel can abort the sequence.
void restartable() {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    // glibc registers the sequences' memory since 2.35.
    const auto* const offset = static_cast<const std::ptrdiff_t*>(dlsym(RTLD_DEFAULT, "__rseq_offset"));
    const auto* const size = static_cast<const unsigned*>(dlsym(RTLD_DEFAULT, "__rseq_size"));
    const bool has_rseq = size != nullptr && *size > 0;
    long counter = 0;
    std::array<long, 2> own{};
    const auto count = [&](long& added) {
        for (int part = 0; part < 2; ++part) {
            keep_busy([&] {
                for (int round = 0; part == 1 && has_rseq && round < 500; ++round) {
                    added += add_restartably(*offset, &counter);
                }
            });
        }
    };
    std::thread other([&] { count(own[1]); });
    count(own[0]);
    other.join();
    std::printf("%ld\n", counter - own[0] - own[1]);
}

void unmovable() {
    keep_busy();
    std::printf("%d\n", far_return());
    keep_busy();
}

// Each keeps its sums in vector registers, while the agent translates and signals arrive.

[[gnu::target("avx2")]] int gather_avx2(const int* table) {
    __m256i indices = _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 8);
    __m256i sums = indices;
    for (int round = 0; round < 100; ++round) {
        indices = _mm256_i32gather_epi32(table, indices, 4);
        sums = _mm256_add_epi32(_mm256_slli_epi32(sums, 1), indices);
    }
    return _mm256_extract_epi32(sums, 7) ^ _mm256_extract_epi32(sums, 0);
}

[[gnu::target("avx512f")]] int gather_avx512(const int* table) {
    __m512i indices = _mm512_setr_epi32(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16);
    __m512i sums = indices;
    for (int round = 0; round < 100; ++round) {
        indices = _mm512_mask_i32gather_epi32(indices, static_cast<__mmask16>(round * 641), indices, table, 4);
        sums = _mm512_add_epi32(_mm512_add_epi32(sums, sums),
                                _mm512_maskz_loadu_epi32(static_cast<__mmask16>(round), table));
        sums = _mm512_add_epi32(sums, indices);
    }
    std::array<unsigned, 16> lanes{};
    _mm512_storeu_si512(lanes.data(), sums);
    return static_cast<int>(std::accumulate(lanes.begin(), lanes.end(), 0U));
}

template <int (*Gather)(const int*)> void vectors() {
    std::array<int, 1024> table{};
    for (std::size_t index = 0; index < table.size(); ++index) {
        table[index] = static_cast<int>(churn(index) % table.size());
    }
    int (*volatile gather)(const int*) = Gather;
    const int first = gather(table.data());
    keep_busy([&] { require(gather(table.data()) == first, "vector state survives"); });
    std::printf("%d\n", first);
}

} // namespace

Scenarios code_scenarios() {
    return {{"exceptions", exceptions},         {"coroutines", coroutines},     {"plugins", plugins},
            {"generated_code", generated_code}, {"hot_patch", hot_patch},       {"restartable", restartable},
            {"unmovable", unmovable},           {"avx2", vectors<gather_avx2>}, {"avx512", vectors<gather_avx512>}};
}
