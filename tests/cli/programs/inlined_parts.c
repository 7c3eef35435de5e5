// Compiled twice, as the two units of one program: with -DSECOND and without. At -O2 the inlined
// functions are interleaved, so their debug information has lists of ranges.
#define INLINE static inline __attribute__((always_inline))

static volatile unsigned sink;

INLINE unsigned mix(unsigned x) {
    return x * 2654435761u ^ (x >> 7);
}

INLINE unsigned mix_some(unsigned x, unsigned rounds) {
    while (rounds--) {
        if (__builtin_expect(x % 1000 == 7, 0)) sink = mix(x + 1);
        x = mix(x);
    }
    return x;
}

#ifdef SECOND
__attribute__((noinline)) static unsigned hidden(unsigned count) {
    unsigned sum = 1;
    for (unsigned i = 0; i < count; i++) sum = mix_some(sum + i, i & 3) + mix(i);
    return sum;
}

unsigned second(unsigned count) {
    return mix(hidden(count)) + mix_some(count, sink & 7);
}
#else
unsigned second(unsigned count);

int main(int argc, char **argv) {
    sink = mix_some((unsigned)argc, 100);
    sink = mix_some(second(argv[1] ? 20000000 : 20000), sink & 7);
    return 0;
}
#endif
