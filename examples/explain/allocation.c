// Builds many short lists, with a block for each node. The fix takes the nodes from one array.
#include "example.h"

enum { LISTS = 200, NODES = 500 };

typedef struct Node {
    struct Node *next;
    long key, value;
} Node;

KERNEL void *xmalloc(size_t size) {
    void *block = malloc(size);
    if (!block) abort();
    return block;
}

KERNEL Node *build(Node *pool) {
    Node *list = NULL;
    for (int i = 0; i < NODES; i++) {
        Node *node = pool ? &pool[i] : xmalloc(sizeof *node); // slow
        *node = (Node){list, i, next_random()};
        list = node;
    }
    return list;
}

KERNEL long consume(Node *list, bool frees) {
    long sum = 0;
    for (Node *next; list; list = next) {
        next = list->next;
        sum += list->key ^ list->value;
        if (frees) free(list);
    }
    return sum;
}

int main(int argc, char **argv) {
    Choice choice = read_choice(argc, argv, 100);
    static Node pool[NODES];
    long sum = 0;
    for (int i = 0; i < LISTS * choice.rounds; i++)
        sum += consume(build(choice.is_fixed ? pool : NULL), !choice.is_fixed);
    printf("%ld\n", sum);
    return 0;
}
