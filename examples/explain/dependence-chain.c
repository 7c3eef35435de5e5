// Each addition has to wait for the one before, while the core could do several at once. The fix
// keeps four sums. The prices are whole numbers here, so the order changes no rounding.
#include "example.h"

enum { COUNT = 4096, PASSES = 250, PRODUCTS = 256 };

static uint8_t sold[COUNT];
static double prices[PRODUCTS];

KERNEL double one_sum(void) {
    double sum = 0;
    for (int i = 0; i < COUNT; i++) sum += prices[sold[i]]; // slow
    return sum;
}

KERNEL double four_sums(void) {
    double a = 0, b = 0, c = 0, d = 0;
    for (int i = 0; i < COUNT; i += 4) {
        a += prices[sold[i]];
        b += prices[sold[i + 1]];
        c += prices[sold[i + 2]];
        d += prices[sold[i + 3]];
    }
    return a + b + c + d;
}

int main(int argc, char **argv) {
    Choice choice = read_choice(argc, argv, 40);
    for (int i = 0; i < PRODUCTS; i++) prices[i] = next_random() % 100;
    for (int i = 0; i < COUNT; i++) sold[i] = (uint8_t)next_random();
    double total = 0;
    for (int pass = 0; pass < PASSES * choice.rounds; pass++) {
        total += choice.is_fixed ? four_sums() : one_sum();
        BARRIER();
    }
    printf("%.0f\n", total);
    return 0;
}
