// Independent reads from all over a large table. The fix asks for huge pages.
#include "corpus.h"

KERNEL uint64_t gather(const uint64_t* table, size_t count) {
    uint64_t state = 1;
    uint64_t sum = 0;
    for (long read = 0; read < 40000000; ++read) {
        sum += table[next_random(&state) & (count - 1)];
    }
    return sum;
}

int main(int argc, char** argv) {
    const size_t bytes = (size_t)MIB << 20;
    printf("%lu\n", gather(pages(bytes, argc > 1), bytes / sizeof(uint64_t)));
}
