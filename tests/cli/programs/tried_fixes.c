// Loops that wait for memory, each with the fixes that `explain` can try in the simulator.
//
//     tried_fixes scan|look-up|list|columns COUNT none|huge-pages|pad|pack|prefetch ROUNDS
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define KERNEL __attribute__((noinline)) static

enum { HUGE_PAGE = 2 << 20, AHEAD = 16, LOOK_UPS = 1 << 16 };

static const char *fix;

static int is_fix(const char *name) {
    return strcmp(fix, name) == 0;
}

static void *allocate(size_t size) {
    size = (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    void *memory = aligned_alloc(HUGE_PAGE, size);
    madvise(memory, size, is_fix("huge-pages") ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return memset(memory, 1, size);
}

static uint64_t mix(uint64_t number) {
    number *= 0x9e3779b97f4a7c15;
    return (number ^ number >> 29) * 0xbf58476d1ce4e5b9 >> 32;
}

typedef struct {
    long id;
    char note[200];
    long price, qty;
} Order;

typedef struct {
    long price, qty;
} Amount;

typedef struct Link {
    struct Link *next;
    char text[112];
    long value;
} Link;

typedef struct ShortLink {
    struct ShortLink *next;
    long value;
} ShortLink;

// Each loop exists for the large type and the packed one, and with a prefetch.
#define SCAN(name, Type, prefetches)                                                               \
    KERNEL long name(const Type *items, long count) {                                              \
        long sum = 0;                                                                              \
        for (long i = 0; i < count; i++) {                                                         \
            if (prefetches) __builtin_prefetch(&items[i + AHEAD].price);                           \
            sum += items[i].price * items[i].qty;                                                  \
        }                                                                                          \
        return sum;                                                                                \
    }
SCAN(scan_orders, Order, 0)
SCAN(scan_ahead, Order, 1)
SCAN(scan_amounts, Amount, 0)

#define LOOK_UP(name, Type, prefetches)                                                            \
    KERNEL long name(const Type *items, uint64_t count, uint64_t first) {                          \
        long sum = 0;                                                                              \
        for (uint64_t i = first; i < first + LOOK_UPS; i++) {                                      \
            if (prefetches) __builtin_prefetch(&items[mix(i + AHEAD) * count >> 32].price);        \
            sum += (long)mix(mix((uint64_t)items[mix(i) * count >> 32].price + i));                \
        }                                                                                          \
        return sum;                                                                                \
    }
LOOK_UP(look_up_orders, Order, 0)
LOOK_UP(look_up_ahead, Order, 1)
LOOK_UP(look_up_amounts, Amount, 0)

#define WALK(name, Type)                                                                           \
    KERNEL long name##_once(const Type *link, long count) {                                        \
        long sum = 0;                                                                              \
        for (; count; count--, link = link->next) sum += link->value;                              \
        return sum;                                                                                \
    }                                                                                              \
    static long name(long count, long rounds) {                                                    \
        Type *links = allocate((size_t)count * sizeof(Type));                                      \
        for (long i = 0; i < count; i++) links[i].next = &links[i];                                \
        for (long i = count - 1; i; i--) {                                                         \
            Type *other = &links[mix((uint64_t)i) * (uint64_t)i >> 32], *next = other->next;       \
            other->next = links[i].next;                                                           \
            links[i].next = next;                                                                  \
        }                                                                                          \
        long sum = 0;                                                                              \
        for (long round = 0; round < rounds; round++) sum += name##_once(links + round, count);    \
        return sum;                                                                                \
    }
WALK(walk_links, Link)
WALK(walk_short_links, ShortLink)

KERNEL long add_columns(const int *cells, long rows, long row_length, long first) {
    long sum = 0;
    for (long column = first; column < first + 256; column++)
        for (long row = 0; row < rows; row++) sum += cells[row * row_length + column];
    return sum;
}

int main(int argc, char **argv) {
    if (argc != 5) return 2;
    const char *loop = argv[1];
    const long count = atol(argv[2]), rounds = atol(argv[4]);
    fix = argv[3];
    long sum = 0;
    if (strcmp(loop, "list") == 0) {
        sum = is_fix("pack") ? walk_short_links(count, rounds) : walk_links(count, rounds);
    } else if (strcmp(loop, "columns") == 0) {
        const long row_length = 1024 + 16 * is_fix("pad");
        const int *cells = allocate((size_t)(count * row_length) * sizeof *cells);
        for (long round = 0; round < rounds; round++)
            sum += add_columns(cells, count, row_length, round % 4 * 256);
    } else {
        const Order *orders = allocate((size_t)(count + AHEAD) * sizeof(Order));
        const Amount *amounts = (const Amount *)orders;
        for (long round = 0; round < rounds; round++) {
            const uint64_t first = (uint64_t)round * LOOK_UPS, size = (uint64_t)count;
            if (strcmp(loop, "scan") == 0)
                sum += is_fix("pack")       ? scan_amounts(amounts, count - round % 2)
                       : is_fix("prefetch") ? scan_ahead(orders, count - round % 2)
                                            : scan_orders(orders, count - round % 2);
            else
                sum += is_fix("pack")       ? look_up_amounts(amounts, size, first)
                       : is_fix("prefetch") ? look_up_ahead(orders, size, first)
                                            : look_up_orders(orders, size, first);
        }
    }
    printf("%ld\n", sum);
    return 0;
}
