// Data layouts with known faults, and their cures. The first argument names one.

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <map>
#include <string_view>
#include <thread>
#include <vector>

namespace physics {

struct Point {
    double x, y, z;
};
struct Body {
    char tag;
    double mass;
};
struct Particle : Body {
    Point position;
    std::array<Point, 3> history;
    int charge;
};

} // namespace physics

using physics::Particle;

struct Cell {
    std::array<char, 40> label;
    physics::Point force;
};
std::array<Cell, 1 << 20> cells;

struct Counters {
    std::atomic<long> hits;
    std::atomic<long> misses;
};
struct PaddedCounters {
    alignas(64) std::atomic<long> hits;
    alignas(64) std::atomic<long> misses;
};

namespace {

template <class Work> void repeat(Work work, int milliseconds = 500) {
    for (const std::clock_t start = std::clock(); std::clock() - start < milliseconds * (CLOCKS_PER_SEC / 1000);) {
        work();
    }
}

volatile double sink;

[[gnu::noinline]] double weigh(const std::vector<Particle>& particles) {
    double sum = 0;
    for (const Particle& particle : particles) {
        sum += particle.mass; // mass
    }
    return sum;
}

[[gnu::noinline]] double recall(const Particle* particles, std::size_t count) {
    double sum = 0;
    for (std::size_t step = 0; step < count; ++step) {
        sum += particles[step * 7919 % count].history[2].y;
    }
    return sum;
}

[[gnu::noinline]] double pull() {
    double sum = 0;
    for (const Cell& cell : cells) {
        sum += cell.force.z;
    }
    return sum;
}

[[gnu::noinline]] double add_up(const double* values, std::size_t side, std::size_t inner_step,
                                std::size_t outer_step) {
    double sum = 0;
    for (std::size_t outer = 0; outer < side; ++outer) {
        for (std::size_t inner = 0; inner < side; ++inner) {
            sum += values[outer * outer_step + inner * inner_step]; // matrix
        }
    }
    return sum;
}

void matrix(std::size_t side, bool by_columns) {
    const std::vector<double> values(side * side, 1);
    volatile std::size_t inner_step = by_columns ? side : 1;
    repeat([&] { sink = add_up(values.data(), side, inner_step, side + 1 - inner_step); });
}

[[gnu::noinline]] void count(std::atomic<long>& counter) {
    for (int step = 0; step < 100'000; ++step) {
        counter.fetch_add(1, std::memory_order_relaxed);
    }
}

template <class Pair> void contend(bool on_one) {
    Pair* const pair = new (std::align_val_t{64}) Pair{}; // counters
    std::thread other([&] { repeat([&] { count(on_one ? pair->hits : pair->misses); }); });
    repeat([&] { count(pair->hits); });
    other.join();
    ::operator delete (pair, std::align_val_t{64});
}

void tree() {
    std::map<std::uint64_t, std::uint64_t> index;
    for (std::uint64_t key = 0; key < 500'000; ++key) {
        index[key * 2654435761 % 1'000'003] = key; // tree
    }
    std::uint64_t key = 1;
    repeat([&] {
        for (int step = 0; step < 1000; ++step) {
            key = key * 48271 % 1'000'003 + index.count(key);
        }
    });
    sink = static_cast<double>(key);
}

} // namespace

int main(int /*count*/, char** words) {
    const std::string_view name = words[1];
    if (name == "mass" || name == "history") {
        std::vector<Particle> particles(1 << 19); // particles
        repeat([&] { sink = name == "mass" ? weigh(particles) : recall(particles.data(), particles.size()); });
    } else if (name == "cells") {
        cells.fill({{}, {1, 2, 3}});
        repeat([] { sink = pull(); });
    } else if (name == "columns" || name == "rows" || name == "small") {
        matrix(name == "small" ? 40 : 3000, name == "columns");
    } else if (name == "false" || name == "true") {
        contend<Counters>(name == "true");
    } else if (name == "padded") {
        contend<PaddedCounters>(false);
    } else if (name == "tree") {
        tree();
    }
    std::puts("done");
}
