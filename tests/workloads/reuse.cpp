// Programs whose miss ratios follow from arithmetic.

#include <array>
#include <cstdint>
#include <cstdio>
#include <string_view>
#include <thread>

struct alignas(64) Line {
    volatile std::uint64_t value;
};

Line single;
std::array<Line, 2048> ring;       // 128 KiB
std::array<Line, 16 * 1024> table; // 1 MiB

/// Every access has the distance 2047.
[[gnu::noinline]] std::uint64_t sweep(std::uint64_t passes) {
    std::uint64_t sum = 0;
    for (std::uint64_t pass = 0; pass < passes; ++pass) {
        for (const Line& line : ring) {
            sum = (sum + line.value) * 0x9e3779b97f4a7c15; // sweep
        }
    }
    return sum;
}

/// A cache of C lines has a hit ratio of C / 16384. `delay` multiplications come with each access.
[[gnu::noinline]] std::uint64_t gather(std::uint64_t count, int delay) {
    std::uint64_t state = 1;
    for (std::uint64_t done = 0; done < count; ++done) {
        for (int step = 0; step < delay; ++step) {
            state = (state ^ state >> 29) * 0x9e3779b97f4a7c15 + 1;
        }
        state += table[(state >> 40) % table.size()].value; // gather
    }
    return state;
}

[[gnu::noinline]] std::uint64_t hit(std::uint64_t count) {
    std::uint64_t sum = 0;
    for (std::uint64_t done = 0; done < count; ++done) {
        sum = (sum + single.value) * 0x9e3779b97f4a7c15; // hit
    }
    return sum;
}

int main(int /*count*/, char** arguments) {
    const std::string_view name = arguments[1];
    std::uint64_t result = 0;
    if (name == "short") {
        result = sweep(100) + gather(400'000, 1) + hit(1000);
    } else if (name == "phases") {
        result = sweep(100'000) + gather(40'000'000, 2);
    } else if (name == "threads") {
        std::thread other([] { sweep(100'000); });
        result = gather(40'000'000, 2);
        other.join();
    } else if (name == "tenth") {
        result = sweep(175'781) + gather(40'000'000, 2);
    } else if (name == "uneven") {
        // About equal times, and a twentieth of the accesses.
        result = hit(285'000'000) + gather(15'000'000, 13);
    }
    std::printf("%lx\n", result);
}
