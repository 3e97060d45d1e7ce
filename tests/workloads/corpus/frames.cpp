// Makes a new vector for every frame, which is so large that malloc maps it. The fix reuses one.
#include "corpus.h"

#include <vector>

KERNEL void draw(std::vector<uint32_t>& frame, uint32_t number) {
    frame.resize(10 << 20);
    for (size_t pixel = 0; pixel < frame.size(); ++pixel) {
        frame[pixel] = number * static_cast<uint32_t>(pixel);
    }
    keep(frame.data());
}

int main(int argc, char** argv) {
    std::vector<uint32_t> kept;
    for (uint32_t number = 0; number < 20; ++number) {
        std::vector<uint32_t> fresh;
        draw(argc > 1 ? kept : fresh, number);
    }
}
