// Mispredicted branches of each shape. Usage: branch_shapes CASE
// A comment `CASE: WORDS` marks the line that the first finding should name, and words of its
// evidence or advice.
#include <stdlib.h>
#include <string.h>

enum { COUNT = 1 << 16, SLOTS = 1 << 12, PASSES = 6 };

#define CASE __attribute__((noipa)) static void

static unsigned numbers[COUNT], slots[SLOTS];
static unsigned char text[COUNT + 1];
static volatile unsigned sink;

// clang-format off
CASE heavy(unsigned value) { sink = value; }
CASE other(unsigned value) { sink = ~value; }

CASE selects(void) {
    for (int i = 0; i < COUNT; i++)
        if (numbers[i] & 64) sink = numbers[i]; // selects: Store every time
}
CASE filters(void) {
    for (int i = 0; i < COUNT; i++)
        if (numbers[i] & 64) heavy(i); // filters: split the loop
}
CASE diverges(void) {
    for (int i = 0; i < COUNT; i++) {
        if (numbers[i] & 64) heavy(i); // diverges: too much to compute both
        else other(i);
    }
}
CASE varying(void) {
    for (int i = 0; i < COUNT; i++)
        for (unsigned left = 1 + numbers[i] % 8; left; left--) sink = left; // varying: 4.5 on average
}
CASE scan(void) {
    for (const unsigned char *at = text; at < text + COUNT; at++) {
        while (*at != ' ') at++; // scan: Compare 16 bytes
        heavy(*at);
    }
}
CASE probe(unsigned slot) {
    while (slots[slot]) slot = (slot * 5 + 1) % SLOTS; // search: commonest items in front
    sink = slot;
}
CASE search(void) {
    for (int i = 0; i < COUNT; i++) probe(numbers[i] % SLOTS);
}

// The coins that are tossed in each round hide from the predictor how many rounds there have been.
#define TOSS(bit) if (numbers[i + round] >> (bit) & 1) sink = round;
CASE fixed(void) {
    for (int i = 0; i + 12 <= COUNT; i += 12)
        for (int round = 0; round < 12; round++) { TOSS(0) TOSS(1) TOSS(2) TOSS(3) }
}

// Twelve branches that each need thought, and each cost too little for it.
#define STEP(bit) for (int i = 0; i < COUNT / 4; i++) { if (numbers[i] >> (bit) & 1) heavy(i); else other(i); }
CASE spread(void) {
    STEP(0)
    STEP(1)
    STEP(2)
    STEP(3)
    STEP(4)
    STEP(5)
    STEP(6)
    STEP(7)
    STEP(8)
    STEP(9)
    STEP(10)
    STEP(11)
}

#define ROW(name) {#name, name}
static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {ROW(selects), ROW(filters), ROW(diverges), ROW(varying), ROW(scan), ROW(search),
             ROW(fixed), ROW(spread)};
// clang-format on

int main(int argc, char **argv) {
    unsigned long state = 1;
    for (int i = 0; i < COUNT; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        numbers[i] = (unsigned)(state >> 33);
        text[i] = (unsigned char)(' ' + numbers[i] % 12);
        slots[i % SLOTS] = numbers[i] >> 8 & 3;
    }
    text[COUNT] = ' ';
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++)
        for (int pass = 0; pass < PASSES && !strcmp(argv[1], cases[i].name); pass++) cases[i].run();
    return 0;
}
