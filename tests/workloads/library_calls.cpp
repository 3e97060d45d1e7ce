// Spends its time in functions of the standard library that are not inlined.

#include <algorithm>
#include <cstdio>
#include <map>
#include <numeric>
#include <random>
#include <vector>

namespace {

[[gnu::noinline]] void mix(std::vector<int>& numbers, std::mt19937& random) {
    std::shuffle(numbers.begin(), numbers.end(), random); // shuffle
    std::printf("%d\n", numbers.front());
}

[[gnu::noinline]] void order(std::vector<int>& numbers) {
    std::sort(numbers.begin(), numbers.end()); // sort
    std::printf("%d\n", numbers.front());
}

[[gnu::noinline]] void walk(const std::map<int, int>& tree) {
    std::printf("%td\n", std::distance(tree.begin(), tree.end())); // walk
}

} // namespace

int main(int count, char**) {
    std::vector<int> numbers(static_cast<std::size_t>(count) * 300'000);
    std::iota(numbers.begin(), numbers.end(), 0);
    std::mt19937 random(static_cast<unsigned>(count));
    mix(numbers, random);
    std::map<int, int> tree;
    for (const int number : numbers) {
        tree[number] = 1; // insert
    }
    for (int round = 0; round < 8; ++round) {
        walk(tree);
        for (int again = 0; again < 8; ++again) {
            mix(numbers, random);
        }
        order(numbers);
    }
}
