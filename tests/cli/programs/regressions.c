// Pairs of regions, of which the second is slower for a reason that is no matter of chance.
#include <misscope.h>

enum { ROUNDS = 200, BRANCHES = 100000 };

static volatile char data[1 << 20];

static void walk(const char *name, unsigned count, unsigned stride_bytes) {
    misscope_begin(name);
    for (unsigned round = 0; round < ROUNDS; round++)
        for (unsigned i = 0; i < count; i++) (void)data[i * stride_bytes];
    misscope_end(name);
}

// Each line has eight instructions of eight bytes.
#define RUN_LINES(name, lines)                                                                     \
    misscope_begin(name);                                                                          \
    for (unsigned round = 0; round < ROUNDS; round++)                                              \
        __asm__ volatile(".rept 8 * " #lines "; lea 1000(%%rax,%%rax), %%rax; .endr" ::: "rax");   \
    misscope_end(name)

static __attribute__((noipa)) void branch(const char *name, unsigned long mask) {
    unsigned long state = 1;
    misscope_begin(name);
    for (unsigned i = 0; i < BRANCHES; i++) {
        state = state * 6364136223846793005UL + 1;
        if (state >> 63 & mask) __asm__ volatile("nop");
    }
    misscope_end(name);
}

int main(void) {
    walk("padded stride", 64, 4096 + 64);
    walk("power-of-two stride", 64, 4096);
    walk("small set", 256, 64);
    walk("large set", 1024, 64);
    RUN_LINES("short path", 256);
    RUN_LINES("long path", 1024);
    RUN_LINES("path that just overflows", 520);
    branch("steady", 0);
    branch("coin", 1);
    return 0;
}
