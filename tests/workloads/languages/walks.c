/* Walks over 64 MiB in the way that the argument names. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { bytes = 64 << 20, width = 2056, height = bytes / width / sizeof(long) };

struct node {
    struct node* next;
    long value;
    char rest[48];
};

struct record {
    long key;
    char rest[504];
};

static volatile long result;

__attribute__((noinline)) static long sum_list(const struct node* node) {
    long sum = 0;
    for (; node != NULL; node = node->next) {
        sum += node->value;
    }
    return sum;
}

__attribute__((noinline)) static long sum_gathered(const long* cells, const unsigned* indices, long count) {
    long sum = 0;
    for (long index = 0; index < count; ++index) {
        sum += cells[indices[index]];
    }
    return sum;
}

__attribute__((noinline)) static long sum_keys(const struct record* records, long count) {
    long sum = 0;
    for (long index = 0; index < count; ++index) {
        sum += records[index].key;
    }
    return sum;
}

/* The loop over the columns is in its caller. */
__attribute__((noinline)) static long sum_column(const long* top) {
    long sum = 0;
    for (long row = 0; row < height; ++row) {
        sum += top[row * width];
    }
    return sum;
}

int main(int count, char** words) {
    const char* const walk = count > 1 ? words[1] : "";
    const unsigned node_count = bytes / sizeof(struct node);
    void* const data = malloc(bytes);
    unsigned* const indices = malloc(node_count * sizeof *indices);
    struct node* const nodes = data;
    /* An odd step reaches every one of a power of two of nodes. */
    for (unsigned index = 0; index < node_count; ++index) {
        const unsigned next = (index + 648055) % node_count;
        nodes[index] = (struct node){.next = next != 0 ? nodes + next : NULL};
        indices[index] = (unsigned)rand() % (bytes / sizeof(long));
    }
    const clock_t end = clock() + CLOCKS_PER_SEC / 3;
    for (long round = 0; clock() < end; ++round) {
        if (strcmp(walk, "list") == 0) {
            result += sum_list(nodes);
        } else if (strcmp(walk, "gather") == 0) {
            result += sum_gathered(data, indices, node_count);
        } else if (strcmp(walk, "records") == 0) {
            result += sum_keys(data, bytes / sizeof(struct record));
        } else {
            result += sum_column((const long*)data + round % width);
        }
    }
    free(indices);
    free(data);
    return 0;
}
