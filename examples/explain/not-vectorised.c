// The compiler may not change the order of floating-point additions, so this product takes one
// element at a time. The fix spells out an order that suits vectors. The elements are small whole
// numbers here, so the order changes no rounding.
#include "example.h"

enum { CAPACITY = 2048, PASSES = 500, LANES = 8 };

static float left[CAPACITY], right[CAPACITY];
static volatile int length = CAPACITY;

KERNEL float in_order(int count) {
    float sum = 0;
    for (int i = 0; i < count; i++) sum += left[i] * right[i]; // slow
    return sum;
}

KERNEL float in_lanes(int count) {
    float sums[LANES] = {0}, sum = 0;
    for (int i = 0; i < count; i += LANES) {
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++) sums[lane] += left[i + lane] * right[i + lane];
    }
    for (int lane = 0; lane < LANES; lane++) sum += sums[lane];
    return sum;
}

int main(int argc, char **argv) {
    Choice choice = read_choice(argc, argv, 40);
    for (int i = 0; i < CAPACITY; i++) {
        left[i] = (float)(next_random() % 8);
        right[i] = (float)(next_random() % 8);
    }
    double total = 0;
    for (int pass = 0; pass < PASSES * choice.rounds; pass++)
        total += choice.is_fixed ? in_lanes(length) : in_order(length);
    printf("%.0f\n", total);
    return 0;
}
