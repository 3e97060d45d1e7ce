#include "scenario.hpp"

#include <array>

[[gnu::noinline]] std::uint64_t churn(std::uint64_t state) {
    static thread_local std::array<volatile std::uint64_t, 512> table;
    for (int round = 0; round < 8; ++round) {
        for (int step = 0; step < 64; ++step) {
            state = (state ^ state >> 29) * 0x9e3779b97f4a7c15 + 1;
        }
        table[state % table.size()] = state;
    }
    return state;
}

int main(int count, char** arguments) {
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    Scenarios all = signal_scenarios();
    all.merge(process_scenarios());
    all.merge(code_scenarios());
    all.merge(patch_scenarios());
    all.merge(stack_scenarios());
    all.merge(limit_scenarios());
    all.at(count > 1 ? arguments[1] : "")();
    std::printf("%s ended\n", arguments[1]);
    return 3;
}
