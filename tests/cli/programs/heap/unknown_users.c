// Programs for unknown_allocator.c, and for any other allocator.
#include "cases.h"

#include <assert.h>
#include <stdlib.h>

__attribute__((weak)) void *own_allocate(size_t), own_release(void *);
__attribute__((weak)) size_t own_size(void *);

static char *volatile held;

CASE(standard) {
    char *line = NULL;
    for (int size = 1; size < 300; size++) {
        line = realloc(line, size + 1);
        line[size - 1] = 'x', line[size] = 0;
        free(strdup(line));
    }
    printf("%zu\n", strlen(line));
    free(line);
    held = malloc(10);
}

CASE(extensions) {
    free(OPAQUE(malloc(40)));
    char *block = own_allocate(40); // in the place that was just freed
    memset(block, 1, own_size(block));
    free(block);
    block = malloc(10);
    memset(block, 1, own_size(block));
    own_release(block);
    own_release(malloc(500));
}

CASE(faulty) {
    char *block = OPAQUE(malloc(32));
    free(block);
    OPAQUE(*(volatile char *)block); // use-after-free
    free(OPAQUE(block));             // double-free
    OPAQUE(malloc(77));
}
