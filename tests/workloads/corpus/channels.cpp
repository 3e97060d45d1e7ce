// Mixes many arrays that all start at the same place in a page. The fix staggers them.
#include "corpus.h"

#include <array>

constexpr size_t channel_count = 24;
constexpr size_t length = 4096;
using Channels = std::array<float*, channel_count>;

KERNEL void amplify(const Channels& channels) {
    for (size_t frame = 0; frame < length; ++frame) {
#pragma GCC unroll 24
        for (size_t channel = 0; channel < channel_count; ++channel) {
            channels[channel][frame] += 1;
        }
    }
}

int main(int argc, char** argv) {
    Channels channels{};
    for (size_t channel = 0; channel < channel_count; ++channel) {
        auto* const block = static_cast<float*>(aligned_alloc(4096, 2 * length * sizeof(float)));
        memset(block, 0, 2 * length * sizeof(float));
        channels[channel] = block + (argc > 1 ? 32 * channel : 0);
    }
    for (int pass = 0; pass < 1800; ++pass) {
        amplify(channels);
    }
    printf("%g\n", channels[1][1]);
}
