#pragma once

// Programs that do what a code cache could get wrong. Each prints the same whenever it runs alone.

#include <cstdint>
#include <cstdio>
#include <ctime>
#include <functional>
#include <map>
#include <string>

using Scenarios = std::map<std::string, void (*)()>;

Scenarios signal_scenarios();
Scenarios process_scenarios();
Scenarios code_scenarios();
Scenarios patch_scenarios();
Scenarios stack_scenarios();
Scenarios limit_scenarios();

/// About a microsecond of work, with few accesses.
std::uint64_t churn(std::uint64_t state);

/// Repeats `step` for long enough that the thread counts as busy.
inline void keep_busy(const std::function<void()>& step = {}) {
    const auto cpu_time = [] {
        timespec time{};
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        return time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
    };
    for (const auto start = cpu_time(); cpu_time() - start < 100;) {
        for (int round = 0; round < 50; ++round) {
            churn(1);
        }
        if (step) {
            step();
        }
    }
}

/// Prints only a failure, so that the output doesn't depend on how often it is called.
inline void require(bool condition, const char* what) {
    if (!condition) {
        std::printf("failed: %s\n", what);
    }
}
