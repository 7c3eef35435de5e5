// Pairs that differ in how they follow pointers.
#include "kernel.h"

typedef struct Node {
    struct Node *next, *other;
    uint64_t key, unused;
} Node;

// A ring of nodes, in the order of memory or shuffled.
static Node *ring(uint32_t count, int is_in_order) {
    Node *nodes = calloc(count, sizeof *nodes);
    uint32_t *order = shuffled(count);
    for (uint32_t i = 0; i < count && is_in_order; i++) order[i] = i;
    for (uint32_t i = 0; i < count; i++)
        nodes[order[i]] = (Node){.next = &nodes[order[(i + 1) % count]], .key = i};
    free(order);
    return nodes;
}

static uint64_t list(int variant) {
    Node *nodes = ring(1 << 19, variant == FAST), *node = nodes;
    uint64_t sum = 0;
    for (int i = 0; i < 1500000; i++, node = node->next) sum += node->key;
    free(nodes);
    return sum;
}

// The same number of misses, in one chain or in four.
static uint64_t chains(int variant) {
    enum { COUNT = 1 << 16, STEPS = 8000000 };
    Node *nodes = ring(COUNT, 0), *a = nodes, *b = a + 1, *c = a + 2, *d = a + 3;
    for (int i = 0; i < STEPS && variant == SLOW; i++) a = a->next;
    for (int i = 0; i < STEPS / 4 && variant == FAST; i++)
        a = a->next, b = b->next, c = c->next, d = d->next;
    uint64_t sum = a->key + b->key + c->key + d->key;
    free(nodes);
    return sum;
}

// A search tree of shuffled nodes, or the same keys as an implicit heap.
static uint64_t tree(int variant) {
    enum { COUNT = 1 << 17, SEARCHES = 700000 };
    static Node nodes[COUNT];
    static uint32_t heap[COUNT];
    uint32_t *place = shuffled(COUNT);
    for (uint32_t i = 1; i < COUNT; i++) {
        uint32_t row = 1U << (31 - __builtin_clz(i));
        heap[i] = (2 * (i - row) + 1) * (COUNT / 2 / row);
        nodes[place[i]].key = heap[i];
        if (i > 1)
            *(i % 2 ? &nodes[place[i / 2]].other : &nodes[place[i / 2]].next) = &nodes[place[i]];
    }
    uint64_t sum = 0;
    for (int search = 0; search < SEARCHES; search++) {
        uint32_t key = random_below(COUNT), at = 1;
        const Node *node = variant == SLOW ? &nodes[place[1]] : NULL;
        for (; node; node = key < node->key ? node->next : node->other) sum += node->key;
        for (; variant == FAST && at < COUNT; at = 2 * at + (key >= heap[at])) sum += heap[at];
    }
    free(place);
    return sum;
}

// Chains of four nodes on average, or open addressing at half load.
static uint64_t hash(int variant) {
    enum { KEYS = 1 << 18, BUCKETS = KEYS / 4, SLOTS = 2 * KEYS, LOOKUPS = 2500000 };
    static Node nodes[KEYS], *buckets[BUCKETS];
    static uint32_t slots[SLOTS];
    for (uint32_t i = 0; i < KEYS; i++) {
        uint32_t key = 1 + random_below(4 * KEYS), at = key * 0x9e3779b1U >> 13;
        nodes[i] = (Node){.next = buckets[at % BUCKETS], .key = key};
        buckets[at % BUCKETS] = &nodes[i];
        while (slots[at]) at = (at + 1) % SLOTS;
        slots[at] = key;
    }
    uint64_t found = 0;
    for (int i = 0; i < LOOKUPS; i++) {
        uint32_t key = 1 + random_below(4 * KEYS), at = key * 0x9e3779b1U >> 13;
        const Node *node = variant == SLOW ? buckets[at % BUCKETS] : NULL;
        while (node && node->key != key) node = node->next;
        while (variant == FAST && slots[at] && slots[at] != key) at = (at + 1) % SLOTS;
        found += variant == SLOW ? node != NULL : slots[at] != 0;
    }
    return found;
}

int main(int argc, char **argv) {
    static const Kernel kernels[] = {
        {"list", list}, {"chains", chains}, {"tree", tree}, {"hash", hash}, {0}};
    return run_kernel(kernels, argc, argv);
}
