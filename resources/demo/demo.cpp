// A small image pipeline in three phases. One of them walks its image against the grain of the
// cache; `--fixed` runs the mended version.

#include <array>
#include <cstdint>
#include <cstdio>
#include <string_view>

constexpr std::size_t side = 4096;

std::array<std::array<float, side>, side> image;
std::array<float, side> column_sums;
std::array<std::uint32_t, 8 << 20> histogram;

/// Phase 1 streams through the image, which the prefetcher handles well.
[[gnu::noinline]] void render(int frame) {
    for (std::size_t row = 0; row < side; ++row) {
        for (std::size_t column = 0; column < side; ++column) {
            image[row][column] += static_cast<float>(static_cast<int>((row ^ column) & 0xff) + frame);
        }
    }
}

/// Phase 2 has the problem: each step moves a whole row, and uses 4 bytes of a cache line.
[[gnu::noinline]] void sum_columns() {
    for (std::size_t column = 0; column < side; ++column) {
        float sum = 0;
        for (std::size_t row = 0; row < side; ++row) {
            sum += image[row][column];
        }
        column_sums[column] = sum;
    }
}

/// The same sums, with the loops exchanged.
[[gnu::noinline]] void sum_columns_by_rows() {
    column_sums = {};
    for (std::size_t row = 0; row < side; ++row) {
        for (std::size_t column = 0; column < side; ++column) {
            column_sums[column] += image[row][column];
        }
    }
}

/// Phase 3 scatters over a table that is larger than most caches, which no reordering mends.
[[gnu::noinline]] void count_features(std::uint64_t count) {
    std::uint64_t state = 1;
    for (std::uint64_t feature = 0; feature < count; ++feature) {
        state = state * 6364136223846793005 + 1442695040888963407;
        ++histogram[(state >> 33) % histogram.size()];
    }
}

int main(int argc, char** argv) {
    const bool fixed = argc > 1 && std::string_view(argv[1]) == "--fixed";
    for (int frame = 0; frame < 40; ++frame) {
        render(frame);
    }
    for (int pass = 0; pass < 16; ++pass) {
        fixed ? sum_columns_by_rows() : sum_columns();
    }
    count_features(40'000'000);
    std::printf("checksum %.0f %u\n", static_cast<double>(column_sums[side / 2]), histogram[1]);
}
