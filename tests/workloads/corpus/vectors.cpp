// Adds arrays with wide vectors, from addresses that malloc aligned to 16 bytes. The fix aligns them.
#include "corpus.h"

KERNEL void add(float* __restrict sum, const float* __restrict left, const float* __restrict right, size_t count) {
    for (size_t index = 0; index < count; ++index) {
        sum[index] = left[index] + right[index];
    }
}

int main(int argc, char** argv) {
    const size_t count = 1600;
    float* const data = static_cast<float*>(pages(4 * count * sizeof(float), 0)) + (argc > 1 ? 0 : 4);
    for (int pass = 0; pass < 2'500'000; ++pass) {
        add(data, data + count, data + 2 * count, count);
        keep(data);
    }
    printf("%g\n", data[0]);
}
