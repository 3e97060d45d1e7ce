// Follows the headers of many pages, whose lines fit in L2. The fix asks for huge pages.
#include "corpus.h"

struct Header {
    const Header* next;
};

KERNEL const Header* follow(const Header* header, long steps) {
    for (; steps > 0; --steps) {
        header = header->next;
    }
    return header;
}

int main(int argc, char** argv) {
    const uint32_t count = 7000;
    auto* const pool = static_cast<char*>(pages(count * size_t{4096}, argc > 1));
    const uint32_t* const order = numbers(count, 1);
    const auto header = [&](uint32_t place) {
        const size_t page = order[place % count];
        return reinterpret_cast<Header*>(pool + page * 4096 + page / 32 % 64 * 64);
    };
    for (uint32_t place = 0; place < count; ++place) {
        header(place)->next = header(place + 1);
    }
    printf("%d\n", follow(header(0), 20'000'000) == header(0));
}
