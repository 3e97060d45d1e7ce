// Updates one member of structs that are picked at random. The fix splits that member off.
#include "corpus.h"

enum { count = 1 << 18, updates = 60000000 };

struct account {
    char owner[60];
    int balance;
    char address[64];
};

KERNEL void pay_accounts(struct account* accounts) {
    uint64_t state = 1;
    for (long update = 0; update < updates; ++update) {
        ++accounts[next_random(&state) % count].balance;
    }
}

KERNEL void pay_balances(int* balances) {
    uint64_t state = 1;
    for (long update = 0; update < updates; ++update) {
        ++balances[next_random(&state) % count];
    }
}

int main(int argc, char** argv) {
    struct account* const accounts = calloc(count, sizeof *accounts);
    int* const balances = calloc(count, sizeof *balances);
    argc > 1 ? pay_balances(balances) : pay_accounts(accounts);
    printf("%d\n", accounts[1].balance + balances[1]);
}
