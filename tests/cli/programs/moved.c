// Does the same work wherever PAD and ALIGNMENT put its code. It uses no C library.
#include <sys/syscall.h>

#ifndef PAD
#define PAD 1
#define ALIGNMENT 16
#endif

#define QUOTED(x) #x
#define TEXT(x) QUOTED(x)

enum { ROUNDS = 5000 };

unsigned long state = 1;

void unused(void) {
    __asm__(".skip " TEXT(PAD) ", 0x90");
}

// Each has a branch that follows a pattern of its own, and one that follows none.
#define STEP(period)                                                                               \
    static __attribute__((noinline, aligned(ALIGNMENT))) void step_##period(unsigned round) {      \
        state = state * 6364136223846793005UL + 1;                                                 \
        if (round % (period) == 0) __asm__ volatile("nop");                                        \
        if (state >> 58 == 0) __asm__ volatile("nop");                                             \
    }
#define CALL(period) step_##period(round);
#define EACH(X) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13)
EACH(STEP)

void _start(void) {
    for (unsigned round = 0; round < ROUNDS; round++) {
        EACH(CALL)
    }
    __asm__ volatile("syscall" : : "a"(SYS_exit), "D"(0));
}
