// Programs whose traces are long: regular and irregular kernels, a solver, and ways to call and leave functions.

#include <algorithm>
#include <array>
#include <chrono>
#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string_view>
#include <thread>
#include <vector>

#ifdef __clang__
#define OPAQUE [[gnu::noinline]]
#else
#define OPAQUE [[gnu::noipa]]
#endif

using Vector = std::vector<double>;

std::uint64_t next_random(std::uint64_t& state) {
    state = state * 6364136223846793005 + 1442695040888963407;
    return state >> 33;
}

OPAQUE double stencil(std::size_t sweeps) {
    constexpr std::size_t side = 500;
    Vector from(side * side, 1);
    Vector to(side * side);
    for (std::size_t sweep = 0; sweep < sweeps; ++sweep, from.swap(to)) {
        for (std::size_t row = 1; row + 1 < side; ++row) {
            for (std::size_t at = row * side + 1; at + 1 < (row + 1) * side; ++at) {
                to[at] = (from[at - 1] + from[at + 1] + from[at - side] + from[at + side]) / 4;
            }
        }
    }
    return from[side * side / 2];
}

OPAQUE double multiply(std::size_t side) {
    const Vector left(side * side, 1);
    const Vector right(side * side, 2);
    Vector product(side * side);
    for (std::size_t row = 0; row < side; ++row) {
        for (std::size_t column = 0; column < side; ++column) {
            double sum = 0;
            for (std::size_t inner = 0; inner < side; ++inner) {
                sum += left[row * side + inner] * right[inner * side + column];
            }
            product[row * side + column] = sum;
        }
    }
    return product.back();
}

OPAQUE double gather(std::size_t count) {
    const Vector table(1 << 19, 1);
    Vector sums(1 << 10);
    std::uint64_t state = 1;
    for (std::size_t done = 0; done < count; ++done) {
        sums[done % sums.size()] += table[next_random(state) % table.size()];
    }
    return sums.front();
}

/// Power iteration on a sparse matrix with random columns.
class Solver {
public:
    explicit Solver(std::size_t rows)
        : columns_(rows * per_row), values_(rows * per_row, 1.0 / per_row), x_(rows, 1), y_(rows) {
        std::uint64_t state = 1;
        std::ranges::generate(columns_, [&] { return static_cast<std::uint32_t>(next_random(state) % rows); });
    }

    OPAQUE double iterate() {
        for (std::size_t row = 0; row < y_.size(); ++row) {
            double sum = 0;
            for (std::size_t at = row * per_row; at < (row + 1) * per_row; ++at) {
                sum += values_[at] * x_[columns_[at]];
            }
            y_[row] = sum;
        }
        double norm = 0;
        for (std::size_t row = 0; row < y_.size(); ++row) {
            x_[row] = (x_[row] + y_[row]) / 2;
            norm += x_[row];
        }
        return norm;
    }

private:
    static constexpr std::size_t per_row = 4;
    std::vector<std::uint32_t> columns_;
    Vector values_;
    Vector x_;
    Vector y_;
};

OPAQUE double smooth(Vector& line) {
    for (std::size_t at = 1; at < line.size(); ++at) {
        line[at] = (line[at] + line[at - 1]) / 2;
    }
    return line.back();
}

double monotonic_seconds() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Every third iteration is slowed, if asked, and says when in CLOCK_MONOTONIC. Late sweeps say what share of the CPU
/// time they took.
double solve(std::size_t iterations, std::size_t rows, bool is_slowed, std::size_t late_sweeps) {
    Solver solver(rows);
    double norm = 0;
    for (std::size_t iteration = 0; iteration < iterations; ++iteration) {
        norm = solver.iterate();
        if (is_slowed && iteration % 3 == 0) {
            const double start = monotonic_seconds();
            std::this_thread::sleep_for(std::chrono::milliseconds(4));
            std::printf("slowed %.9f %.9f\n", start, monotonic_seconds());
        }
    }
    Vector line(late_sweeps > 0 ? 200'000 : 0, 1);
    const std::clock_t before_sweeps = std::clock();
    for (std::size_t sweep = 0; sweep < late_sweeps; ++sweep) {
        norm += smooth(line);
    }
    if (late_sweeps > 0 && !is_slowed) {
        std::printf("%.4f\n", 1 - static_cast<double>(before_sweeps) / static_cast<double>(std::clock()));
    }
    return norm;
}

std::array<volatile int, 1000> cells;
std::jmp_buf escape;

extern "C" {

/// As many accesses as asked, and one to return.
OPAQUE void leaf(std::size_t count) {
    for (std::size_t index = 0; index < count; ++index) {
        cells[index] = 1;
    }
}

OPAQUE void step(std::size_t count) {
    leaf(count);
    leaf(20);
    cells[0] = 1;
}

OPAQUE void jumper() {
    cells[0] = 1;
    leaf(7);
}

OPAQUE void dive(int depth, void (*at_bottom)()) {
    depth > 0 ? dive(depth - 1, at_bottom) : at_bottom();
    cells[0] = 1;
}

OPAQUE void handler(int /*signal*/) {
    leaf(5);
    cells[0] = 1;
}

OPAQUE void with_longjmp() {
    // NOLINTBEGIN(cert-err52-cpp): this is what is tested
    if (setjmp(escape) == 0) {
        dive(3, [] { std::longjmp(escape, 1); });
    }
    // NOLINTEND(cert-err52-cpp)
    leaf(11);
    cells[0] = 1;
}

OPAQUE void with_exception() {
    try {
        dive(3, [] { throw 1; });
    } catch (int) {
        leaf(13);
    }
    cells[0] = 1;
}

OPAQUE void unusual_calls() {
    std::signal(SIGUSR1, handler);
    for (int round = 0; round < 10; ++round) {
        jumper();
        with_longjmp();
        with_exception();
        std::raise(SIGUSR1);
        dive(1000, jumper);
        leaf(3);
    }
    cells[0] = 1;
}

/// A call of `step` has 100 to 100 + `spread` - 1 accesses in its first leaf.
OPAQUE void iterate(std::size_t iterations, std::size_t spread) {
    std::uint64_t state = 1;
    for (std::size_t iteration = 0; iteration < iterations; ++iteration) {
        for (int part = 0; part < 50; ++part) {
            step(100 + next_random(state) % spread);
        }
        jumper();
    }
    cells[0] = 1;
}

} // extern "C"

int main(int count, char** arguments) {
    const std::string_view name = arguments[1];
    const auto number = [&](int index) { return index < count ? std::strtoul(arguments[index], nullptr, 10) : 0; };
    double result = 0;
    if (name == "stencil") {
        result = stencil(number(2));
    } else if (name == "matrix") {
        result = multiply(number(2));
    } else if (name == "gather") {
        result = gather(number(2));
    } else if (name == "solver" || name == "slowed-solver") {
        result = solve(number(2), number(3), name != "solver", number(4));
    } else if (name == "calls") {
        iterate(number(2), std::max(number(3), 1UL));
    } else if (name == "unusual-calls") {
        unusual_calls();
    }
    std::printf("%g\n", result);
}
