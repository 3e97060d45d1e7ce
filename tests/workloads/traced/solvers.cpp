// Solvers whose iterations differ in shape, to judge --representative by. `solvers NAME [PERCENT]` runs so many percent
// of the usual iterations, which make about a billion accesses. Without a name, it lists them.

#include <algorithm>
#include <barrier>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

#ifdef __clang__
#define OPAQUE [[gnu::noinline]]
#else
#define OPAQUE [[gnu::noipa]]
#endif

namespace {

using Vector = std::vector<double>;
using Line = std::span<double>;

std::uint64_t next_random(std::uint64_t& state) {
    state = state * 6364136223846793005 + 1442695040888963407;
    return state >> 33;
}

[[gnu::always_inline]] inline void relax_inline(Line line) {
    for (std::size_t at = 0; at + 2 < line.size(); ++at) {
        line[at] = (line[at + 1] + line[at + 2]) / 2;
    }
}

/// Touches one element of each cache line.
[[gnu::always_inline]] inline void stride_inline(Line line) {
    for (std::size_t at = 0; at < line.size(); at += 8) {
        line[at] += 1;
    }
}

OPAQUE void relax(Line line) {
    relax_inline(line);
}

OPAQUE void stride(Line line) {
    stride_inline(line);
}

OPAQUE double look_up(Line table, std::size_t count, std::uint64_t& state) {
    double sum = 0;
    for (std::size_t done = 0; done < count; ++done) {
        sum += table[next_random(state) & (table.size() - 1)];
    }
    return sum;
}

OPAQUE void transfer(Line fine, Line coarse) {
    for (std::size_t at = 0; at < coarse.size(); ++at) {
        coarse[at] = (fine[4 * at] + fine[4 * at + 2]) / 2;
    }
}

void repeat_relax(Line line, std::size_t times) {
    for (std::size_t done = 0; done < times; ++done) {
        relax(line);
    }
}

/// An inner repeat on a small array, and then one pass over a large one.
double nest(std::size_t iterations, std::size_t repeats, std::size_t small, std::size_t large) {
    Vector inner(small, 1);
    Vector outer(large, 1);
    for (std::size_t iteration = 0; iteration < iterations; ++iteration) {
        repeat_relax(inner, repeats);
        stride(outer);
    }
    return inner[0] + outer[0];
}

double few_repeats(std::size_t percent) {
    return nest(8 * percent, 3, 100'000, 1'000'000);
}

double nested(std::size_t percent) {
    return nest(percent / 2, 40, 200'000, 6'000'000);
}

/// No call or return tells the kernels apart.
double many_repeats(std::size_t percent) {
    Vector inner(30'000, 1);
    Vector outer(2'000'000, 1);
    for (std::size_t iteration = 0; iteration < 2 * percent / 5; ++iteration) {
        for (int repeat = 0; repeat < 400; ++repeat) {
            relax_inline(inner);
        }
        for (int repeat = 0; repeat < 8; ++repeat) {
            stride_inline(outer);
        }
    }
    return inner[0] + outer[0];
}

double rare_kernel(std::size_t percent) {
    Vector field(400'000, 1);
    Vector table(1 << 21, 1);
    std::uint64_t state = 1;
    double sum = 0;
    for (std::size_t iteration = 1; iteration <= 10 * percent; ++iteration) {
        relax(field);
        sum += iteration % 50 == 0 ? look_up(table, 4'000'000, state) : 0;
    }
    return sum;
}

double multigrid(std::size_t percent) {
    std::vector<Vector> levels;
    for (std::size_t size = 1 << 20; size >= 256; size /= 4) {
        levels.emplace_back(size, 1);
    }
    for (std::size_t cycle = 0; cycle < 2 * percent / 3; ++cycle) {
        for (std::size_t level = 0; level + 1 < levels.size(); ++level) {
            repeat_relax(levels[level], 2);
            transfer(levels[level], levels[level + 1]);
        }
        repeat_relax(levels.back(), 3000);
        for (std::size_t level = levels.size() - 1; level-- > 0;) {
            repeat_relax(levels[level], 2);
        }
    }
    return levels[0][0];
}

/// As a solver that iterates to a tolerance.
double uneven(std::size_t percent) {
    Vector inner(60'000, 1);
    Vector outer(3'000'000, 1);
    std::uint64_t state = 1;
    for (std::size_t iteration = 0; iteration < 2 * percent / 3; ++iteration) {
        repeat_relax(inner, 10 + next_random(state) % 200);
        stride(outer);
        stride(outer);
    }
    return inner[0] + outer[0];
}

double drifting(std::size_t percent) {
    Vector inner(20'000, 1);
    Vector outer(1'000'000, 1);
    const std::size_t iterations = 6 * percent;
    for (std::size_t iteration = 0; iteration < iterations; ++iteration) {
        repeat_relax(inner, 5 + 80 * iteration / iterations);
        stride(outer);
    }
    return inner[0] + outer[0];
}

double growing(std::size_t percent) {
    Vector field(800'000, 1);
    const std::size_t iterations = 14 * percent;
    for (std::size_t iteration = 0; iteration < iterations; ++iteration) {
        relax(Line(field).first(100'000 + 700'000 * iteration / iterations));
    }
    return field[0];
}

double phases(std::size_t percent) {
    Vector small(3000, 1);
    Vector large(2'000'000, 1);
    repeat_relax(small, 700 * percent);
    for (std::size_t iteration = 0; iteration < 4 * percent; ++iteration) {
        stride(large);
    }
    repeat_relax(large, percent);
    return small[0] + large[0];
}

double one_function(std::size_t percent) {
    Vector small(40'000, 1);
    Vector large(3'000'000, 1);
    for (std::size_t iteration = 0; iteration < percent / 3; ++iteration) {
        repeat_relax(small, 250);
        repeat_relax(large, 2);
    }
    return small[0] + large[0];
}

double threads(std::size_t percent) {
    std::barrier meeting(2);
    const auto work = [&] {
        Vector inner(100'000, 1);
        Vector outer(3'000'000, 1);
        for (std::size_t iteration = 0; iteration < percent / 2; ++iteration) {
            repeat_relax(inner, 40);
            meeting.arrive_and_wait();
            stride(outer);
        }
    };
    const std::jthread other(work);
    work();
    return 0;
}

} // namespace

int main(int count, char** arguments) {
    const std::map<std::string_view, double (*)(std::size_t)> solvers{
        {"few-repeats", few_repeats},   {"nested", nested},       {"many-repeats", many_repeats},
        {"rare-kernel", rare_kernel},   {"multigrid", multigrid}, {"uneven", uneven},
        {"drifting", drifting},         {"growing", growing},     {"phases", phases},
        {"one-function", one_function}, {"threads", threads}};
    if (count < 2) {
        for (const auto& [name, solver] : solvers) {
            std::puts(name.data());
        }
        return 0;
    }
    std::printf("%g\n", solvers.at(arguments[1])(count > 2 ? std::strtoul(arguments[2], nullptr, 10) : 100));
}
