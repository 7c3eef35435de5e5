// Uses 32 variables, constants and functions, each followed by GAP unused bytes. It also runs
// CODE_BYTES of further code, and writes to every STRIDE-th of the first TOUCHED bytes of an array.
// It uses no C library.
#include <sys/syscall.h>

#ifndef GAP
#define GAP 8
#define CODE_BYTES 0
#define TOUCHED 4096
#define STRIDE 4096
#endif

#define QUOTED(x) #x
#define TEXT(x) QUOTED(x)

#define DEFINE(n)                                                                                  \
    static volatile struct {                                                                       \
        _Alignas(64) long value;                                                                   \
        char unused[GAP];                                                                          \
    } initialised_##n = {.value = 1}, zeroed_##n;                                                  \
    static const struct {                                                                          \
        _Alignas(64) long value;                                                                   \
        char unused[GAP];                                                                          \
    } constant_##n = {.value = (n)};                                                               \
    static __attribute__((noinline)) void use_##n(void) {                                          \
        const long *constant = &constant_##n.value;                                                \
        __asm__("" : "+r"(constant));                                                              \
        zeroed_##n.value = initialised_##n.value++ + *constant;                                    \
    }                                                                                              \
    void unused_##n(void) {                                                                        \
        __asm__(".skip " TEXT(GAP) ", 0x90");                                                      \
    }
#define CALL(n) use_##n();
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define EACH(X) EIGHT(X, 1) EIGHT(X, 2) EIGHT(X, 3) EIGHT(X, 4)
EACH(DEFINE)

static _Alignas(4096) volatile char array[1 << 20];

void _start(void) {
    EACH(CALL)
    __asm__ volatile(".fill " TEXT(CODE_BYTES) " / 8, 8, 0x841f0f"); // a nop of eight bytes
#ifdef NAMED_BYTE
    array[NAMED_BYTE] = 1; // with its address in the instruction
#endif
    for (long i = 0; i < TOUCHED; i += STRIDE) array[i] = 1;
    __asm__ volatile("syscall" : : "a"(SYS_exit), "D"(0));
}
