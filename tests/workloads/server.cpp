// A running service to attach to. It prints "ready", and at SIGTERM how often anything interrupted it.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <thread>
#include <vector>

namespace {

constexpr std::size_t words_in_mib = (1 << 20) / sizeof(std::uint64_t);
constexpr std::size_t table_words = 16 * words_in_mib;

std::array<std::uint64_t, table_words> early_table;
std::array<std::uint64_t, table_words> late_table;
std::atomic<bool> is_ending = false;
std::atomic<bool> is_told_to_grow = false;
std::atomic<int> interruptions = 0;

constexpr std::uint64_t next_random(std::uint64_t value) {
    return value * 6364136223846793005U + 1442695040888963407U;
}

// A macro, so that the accesses are each function's own.
#define UPDATE_AT_RANDOM(start, count)                                                                                 \
    static std::uint64_t state = 1;                                                                                    \
    volatile std::uint64_t* const words = start;                                                                       \
    std::uint64_t value = state;                                                                                       \
    for (int step = 0; step < 100'000; ++step) {                                                                       \
        value = next_random(value);                                                                                    \
        words[(value >> 32) % (count)] = value;                                                                        \
    }                                                                                                                  \
    state = value

[[gnu::noinline]] void serve_early() {
    UPDATE_AT_RANDOM(early_table.data(), table_words);
}

[[gnu::noinline]] void serve_late() {
    UPDATE_AT_RANDOM(late_table.data(), table_words);
}

/// The pool's first 4 MiB.
[[gnu::noinline]] void probe_index(std::uint64_t* pool) {
    UPDATE_AT_RANDOM(pool, 4 * words_in_mib);
}

/// 8 MiB of it, from 48 MiB on.
[[gnu::noinline]] void update_rows(std::uint64_t* pool) {
    UPDATE_AT_RANDOM(pool + 48 * words_in_mib, 8 * words_in_mib);
}

template <class Work> std::jthread keep_doing(const char* name, Work work) {
    return std::jthread([=] {
        ::prctl(PR_SET_NAME, name);
        while (!is_ending) {
            work();
        }
    });
}

} // namespace

int main(int argc, char** argv) {
    std::signal(SIGTERM, [](int) { is_ending = true; });
    std::signal(SIGUSR1, [](int) { is_told_to_grow = true; });
    std::signal(SIGCONT, [](int) { ++interruptions; });
    std::vector<std::jthread> threads;
    pid_t partner = 0;
    if (argc > 1 && std::string_view(argv[1]) == "pool") {
        constexpr std::size_t pool_bytes = 64 << 20;
        auto* const pool = static_cast<std::uint64_t*>(
            ::mmap(nullptr, pool_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
        std::memset(pool, 1, pool_bytes);
        partner = ::fork();
        threads.push_back(keep_doing("worker", [=] { partner == 0 ? update_rows(pool) : probe_index(pool); }));
    } else {
        early_table.fill(1);
        late_table.fill(1);
        threads.push_back(keep_doing("early", serve_early));
        for (int idle = 0; argc > 1 && idle < std::strtol(argv[1], nullptr, 10); ++idle) {
            threads.push_back(keep_doing("idle", [] { ::usleep(100'000); }));
        }
    }
    if (partner != 0 || argc == 1 || std::string_view(argv[1]) != "pool") {
        std::printf("ready %d\n", partner);
        std::fflush(stdout);
    }
    while (!is_ending) {
        interruptions += ::usleep(5000) != 0 && !is_ending && !is_told_to_grow ? 1 : 0;
        if (is_told_to_grow.exchange(false)) {
            threads.push_back(keep_doing("late", serve_late));
        }
    }
    std::printf("%d interruptions\n", interruptions.load());
}
