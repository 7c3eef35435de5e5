// The table's size is a power of two, but the compiler cannot know that, and divides for each key.
// The fix uses a mask.
#include "example.h"

enum { COUNT = 2048, PASSES = 250, BUCKETS = 1024 };

static uint32_t keys[COUNT], buckets[BUCKETS];
static volatile uint32_t bucket_count = BUCKETS;

KERNEL void with_remainder(uint32_t size) {
    for (int i = 0; i < COUNT; i++) buckets[keys[i] % size]++; // slow
}

KERNEL void with_mask(uint32_t size) {
    for (int i = 0; i < COUNT; i++) buckets[keys[i] & (size - 1)]++;
}

int main(int argc, char **argv) {
    Choice choice = read_choice(argc, argv, 40);
    for (int i = 0; i < COUNT; i++) keys[i] = next_random();
    for (int pass = 0; pass < PASSES * choice.rounds; pass++)
        (choice.is_fixed ? with_mask : with_remainder)(bucket_count);
    printf("%u\n", buckets[keys[0] % BUCKETS]);
    return 0;
}
