// Reads both ends of random elements of an array, which starts OFFSET bytes into a line.
#ifndef OFFSET
#define OFFSET 0
#endif

#define QUOTED(x) #x
#define TEXT(x) QUOTED(x)

enum { ELEMENTS = 4096, READS = 100000 };

extern volatile long elements[ELEMENTS][8];
__asm__(".pushsection .bss; .balign 64; .skip " TEXT(
    OFFSET) "\n"
            ".type elements, @object; .size elements, 4096 * 64; elements: .skip 4096 * 64\n"
            ".popsection");

int main(void) {
    unsigned long state = 1;
    for (int i = 0; i < READS; i++) {
        state = state * 6364136223846793005UL + 1;
        (void)elements[state >> 52][0];
        (void)elements[state >> 52][7];
    }
    return 0;
}
