// Programs that branches, arithmetic or dependencies hold up, and memory doesn't. The argument names one.
#include "corpus.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

static std::vector<uint32_t> random_words(size_t count) {
    std::vector<uint32_t> words(count);
    uint64_t state = 1;
    std::generate(words.begin(), words.end(), [&] { return static_cast<uint32_t>(next_random(&state)); });
    return words;
}

KERNEL double collatz() {
    long steps = 0;
    for (uint64_t start = 1; start < 1'500'000; ++start) {
        for (uint64_t number = start; number != 1; ++steps) {
            number = number % 2 == 0 ? number / 2 : 3 * number + 1;
        }
    }
    return static_cast<double>(steps);
}

/// A chain of loads, but from a table in L1.
KERNEL double checksum() {
    const std::vector<uint32_t> table = random_words(256);
    const std::vector<uint32_t> data = random_words(4 << 20);
    uint32_t sum = 0;
    for (int pass = 0; pass < 32; ++pass) {
        for (const uint32_t word : data) {
            sum = table[(sum ^ word) & 0xff] ^ sum >> 8;
        }
    }
    return sum;
}

KERNEL double sorting() {
    const std::vector<uint32_t> words = random_words(50'000);
    double sum = 0;
    for (int pass = 0; pass < 110; ++pass) {
        std::vector<uint32_t> copy = words;
        std::sort(copy.begin(), copy.end());
        sum += copy[pass];
    }
    return sum;
}

/// It streams through a large array, but each step waits for the one before.
KERNEL double recurrence() {
    const std::vector<float> input(8 << 20, 1);
    float level = 0;
    for (int pass = 0; pass < 14; ++pass) {
        for (const float value : input) {
            level = (level * 0.5F + value) * 0.9F;
        }
    }
    return level;
}

KERNEL double roots() {
    std::vector<double> values(3 << 20, 2);
    for (int pass = 0; pass < 36; ++pass) {
        for (double& value : values) {
            value = 1 + 3 / std::sqrt(value);
        }
    }
    return values[1];
}

/// It streams through a large array, and can't foresee its branches.
KERNEL double filter() {
    const std::vector<uint32_t> words = random_words(6 << 20);
    uint64_t sum = 0;
    for (int pass = 0; pass < 12; ++pass) {
        for (const uint32_t word : words) {
            if (word % 2 == 0) {
                keep(&sum);
                sum += word;
            }
        }
    }
    return static_cast<double>(sum);
}

KERNEL long place_queens(unsigned all, unsigned columns, unsigned left, unsigned right) {
    long ways = columns == all ? 1 : 0;
    for (unsigned open = all & ~(columns | left | right); open != 0; open &= open - 1) {
        const unsigned place = open & -open;
        ways += place_queens(all, columns | place, (left | place) << 1, (right | place) >> 1);
    }
    return ways;
}

KERNEL double queens() {
    return static_cast<double>(place_queens((1 << 14) - 1, 0, 0, 0));
}

KERNEL double edit_distance() {
    const std::vector<uint32_t> text = random_words(3000);
    std::vector<uint32_t> row(text.size() + 1);
    for (uint32_t step = 0; step < 70'000; ++step) {
        uint32_t diagonal = row[0]++;
        for (size_t column = 1; column < row.size(); ++column) {
            const uint32_t changed = diagonal + (text[column - 1] % 4 != step % 4 ? 1 : 0);
            diagonal = row[column];
            row[column] = std::min({changed, diagonal + 1, row[column - 1] + 1});
        }
    }
    return row.back();
}

/// It follows links, but all its nodes fit in L1.
KERNEL double small_tree() {
    std::map<uint32_t, int> counts;
    uint64_t state = 1;
    for (long step = 0; step < 10'000'000; ++step) {
        ++counts[next_random(&state) % 300];
    }
    return counts[1];
}

/// It walks down columns, but of a matrix that fits in L1.
KERNEL double small_product() {
    constexpr size_t side = 36;
    static double matrix[side][side];
    static double result[side][side];
    for (int pass = 0; pass < 22'000; ++pass) {
        keep(matrix);
        for (size_t i = 0; i < side; ++i) {
            for (size_t j = 0; j < side; ++j) {
                for (size_t k = 0; k < side; ++k) {
                    result[i][j] += matrix[i][k] * matrix[k][j];
                }
            }
        }
    }
    return result[1][1];
}

int main(int argc, char** argv) {
    const std::map<std::string, double (*)()> programs{{"collatz", collatz},       {"checksum", checksum},
                                                       {"sorting", sorting},       {"recurrence", recurrence},
                                                       {"roots", roots},           {"filter", filter},
                                                       {"queens", queens},         {"edit_distance", edit_distance},
                                                       {"small_tree", small_tree}, {"small_product", small_product}};
    printf("%g\n", programs.at(argv[argc - 1])());
}
