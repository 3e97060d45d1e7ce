// Counters in packed records, each of which lies across two cache lines. The fix aligns them.
#include "corpus.h"

enum { count = 256, record_bytes = 64 };

KERNEL void count_up(char* first) {
    for (size_t record = 0; record < count; ++record) {
        uint64_t counter;
        memcpy(&counter, first + record * record_bytes, sizeof counter);
        ++counter;
        memcpy(first + record * record_bytes, &counter, sizeof counter);
    }
}

int main(int argc, char** argv) {
    char* const records = pages((count + 1) * record_bytes, 0);
    for (int pass = 0; pass < 900000; ++pass) {
        count_up(records + (argc > 1 ? 56 : 60));
        keep(records);
    }
    printf("%d\n", records[60]);
}
