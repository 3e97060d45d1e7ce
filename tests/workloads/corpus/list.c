// Walks a list whose nodes lie in a random order. The fix links them in the order of their addresses.
#include "corpus.h"

struct node {
    struct node* next;
    long value;
};

KERNEL long sum_list(const struct node* node) {
    long sum = 0;
    for (; node != NULL; node = node->next) {
        sum += node->value;
    }
    return sum;
}

int main(int argc, char** argv) {
    struct node* const nodes = calloc(NODES, sizeof *nodes);
    const uint32_t* const order = numbers(NODES, argc == 1);
    for (uint32_t place = 1; place < NODES; ++place) {
        nodes[order[place - 1]].next = &nodes[order[place]];
    }
    long sum = 0;
    for (int pass = 0; pass < PASSES; ++pass) {
        keep(nodes);
        sum += sum_list(&nodes[order[0]]);
    }
    printf("%ld\n", sum);
}
