// A rectangle is filled field by field, and then copied with one wide load, which has to wait until
// the four stores have reached the cache. The fix fills it where it is to stay.
#include "example.h"

enum { COUNT = 1024, PASSES = 500 };

typedef struct {
    int32_t left, top, right, bottom;
} Rectangle;

static Rectangle tiles[COUNT];

KERNEL void place(Rectangle *tile, int index) {
    tile->left = index % 32;
    BARRIER();
    tile->top = index / 32;
    BARRIER();
    tile->right = index + 1;
    BARRIER();
    tile->bottom = index + 2;
}

KERNEL void fill_and_copy(void) {
    for (int i = 0; i < COUNT; i++) {
        Rectangle tile;
        place(&tile, i);
        tiles[i] = tile; // slow
    }
}

KERNEL void fill_in_place(void) {
    for (int i = 0; i < COUNT; i++) place(&tiles[i], i);
}

int main(int argc, char **argv) {
    Choice choice = read_choice(argc, argv, 40);
    long sum = 0;
    for (int pass = 0; pass < PASSES * choice.rounds; pass++) {
        (choice.is_fixed ? fill_in_place : fill_and_copy)();
        sum += tiles[pass % COUNT].bottom;
    }
    printf("%ld\n", sum);
    return 0;
}
