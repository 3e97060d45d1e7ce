// Loops whose hot line and hot array are known. Each runs for a given CPU time, and prints its
// array's address and size. Tests find a line by the marker in its comment.

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

constexpr std::size_t words = 8 << 20;
constexpr std::size_t side = 2048;

struct Node {
    Node* next;
    std::array<std::uint64_t, 7> payload;
};

std::array<std::uint64_t, words> stream_array;
std::array<std::uint64_t, words> gather_array;
std::array<std::uint64_t, words> store_array;
std::array<std::uint64_t, words> other_array;
std::array<std::uint32_t, 2 * words> integer_array;
std::array<std::uint32_t, 1 << 20> indices;
std::array<std::array<double, side>, side> matrix;
std::array<Node, words / 8> nodes;
alignas(64) std::array<std::uint32_t, 256> small_table;
volatile std::uint64_t sink;
double seconds = 0.4;

std::uint64_t next_random(std::uint64_t& state) {
    state = state * 6364136223846793005 + 1442695040888963407;
    return state >> 33;
}

template <class Array> void announce(const Array& array) {
    std::printf("%p %zu\n", static_cast<const void*>(array.data()), array.size() * sizeof array[0]);
    std::fflush(stdout);
}

template <class Step> void repeat(Step step) {
    const auto cpu_time = [] {
        timespec time{};
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
    };
    for (const double end = cpu_time() + seconds; cpu_time() < end;) {
        step();
    }
}

/// Writes one word of each page, so that reads don't all land on the kernel's page of zeros.
template <class Array> void prepare(Array& array) {
    for (std::size_t index = 0; index < array.size(); index += 4096 / sizeof array[0]) {
        array[index] = 1; // first-touch
    }
    announce(array);
}

[[gnu::noinline]] void stream() {
    std::uint64_t sum = 0;
    for (std::size_t index = 0; index < words; index += 4) {
        sum += stream_array[index]; // stream
    }
    sink = sum;
}

[[gnu::noinline]] void gather(const std::uint64_t* array, std::uint64_t& seed) {
    std::uint64_t state = seed;
    std::uint64_t sum = 0;
    for (int step = 0; step < 200'000; ++step) {
        sum += array[next_random(state) % words]; // gather
    }
    seed = state;
    sink = sum;
}

[[gnu::noinline]] void walk_columns() {
    double sum = 0;
    for (std::size_t column = 0; column < side; ++column) {
        for (std::size_t row = 0; row < side; ++row) {
            sum += matrix[row][column]; // column
        }
    }
    sink = static_cast<std::uint64_t>(sum);
}

[[gnu::noinline]] const Node* chase(const Node* node) {
    for (int step = 0; step < 100'000; ++step) {
        node = node->next; // chase
    }
    return node;
}

[[gnu::noinline]] void scatter(std::uint64_t& seed) {
    std::uint64_t state = seed;
    for (int step = 0; step < 200'000; ++step) {
        const std::uint64_t value = next_random(state);
        store_array[value % words] = value; // stores
    }
    seed = state;
}

/// True addresses are 64 KiB or more into the array, and a multiple of 64. The loaded values, taken
/// as indices, would give addresses in its first 64 KiB.
[[gnu::noinline]] void integer_gather(bool index_survives, std::uint64_t& seed) {
    std::uint64_t sum = 0;
#ifdef __x86_64__
    for (const std::uint32_t& index : indices) {
        std::uint64_t value = 0;
        if (index_survives) {
            asm volatile("mov %1, %0; shl $4, %0; or $0x4000, %0; mov (%2,%0,4), %k0" // recoverable
                         : "=&r"(value)
                         : "r"(next_random(seed) % (words / 8)), "r"(integer_array.data()));
        } else {
            asm volatile("mov %1, %k0; mov (%2,%0,4), %k0" // unrecoverable
                         : "=&r"(value)
                         : "m"(index), "r"(integer_array.data()));
        }
        sum += value;
    }
#endif
    sink = sum + seed + (index_survives ? 1 : 0);
}

[[gnu::noinline]] void look_up_small_table() {
    std::uint32_t value = 1;
    for (std::uint32_t step = 0; step < 1'000'000; ++step) {
        value += small_table[(value ^ step) % small_table.size()]; // small
    }
    sink = value;
}

[[gnu::noinline]] void accumulate_vector(const std::vector<double>& values) {
    sink = static_cast<std::uint64_t>(std::accumulate(values.begin(), values.end(), 0.0)); // library
}

void run_gather(std::array<std::uint64_t, words>& array) {
    prepare(array);
    repeat([&, seed = std::uint64_t{1}]() mutable { gather(array.data(), seed); });
}

void run_chase() {
    // A multiplier of 1 modulo 4 and an odd step visit every node of a power-of-two table.
    for (std::size_t index = 0; index < nodes.size(); ++index) {
        nodes[index].next = &nodes[(index * 1664525 + 1013904223) % nodes.size()];
    }
    announce(nodes);
    repeat([node = static_cast<const Node*>(nodes.data())]() mutable {
        node = chase(node);
        sink = node->payload[0];
    });
}

void run_integer_gather(bool index_survives) {
    std::uint64_t seed = 1;
    for (std::uint32_t& index : indices) {
        index = static_cast<std::uint32_t>(next_random(seed) % (words / 8) << 4 | 0x4000);
    }
    prepare(integer_array);
    repeat([&] { integer_gather(index_survives, seed); });
}

int main(int argc, char** argv) {
    std::uint64_t seed = 1;
    const std::map<std::string, void (*)(std::uint64_t&)> kernels{
        {"stream", [](std::uint64_t&) { prepare(stream_array), repeat(stream); }},
        {"gather", [](std::uint64_t&) { run_gather(gather_array); }},
        {"column", [](std::uint64_t&) { matrix.fill({1}), announce(matrix), repeat(walk_columns); }},
        {"chase", [](std::uint64_t&) { run_chase(); }},
        {"stores", [](std::uint64_t& state) { prepare(store_array), repeat([&] { scatter(state); }); }},
        {"recoverable", [](std::uint64_t&) { run_integer_gather(true); }},
        {"unrecoverable", [](std::uint64_t&) { run_integer_gather(false); }},
        {"small", [](std::uint64_t&) { small_table.fill(3), announce(small_table), repeat(look_up_small_table); }},
        {"touch", [](std::uint64_t&) { prepare(gather_array); }},
        {"library",
         [](std::uint64_t&) {
             const std::vector<double> values(words, 1.0);
             announce(values);
             repeat([&] { accumulate_vector(values); });
         }},
        {"threads",
         [](std::uint64_t&) {
             const std::jthread other([] { run_gather(other_array); });
             run_gather(gather_array);
         }},
    };
    if (argc < 3) {
        std::fputs("usage: kernels SECONDS KERNEL...\n", stderr);
        return 2;
    }
    seconds = std::strtod(argv[1], nullptr);
    for (int index = 2; index < argc; ++index) {
        kernels.at(argv[index])(seed);
    }
}
