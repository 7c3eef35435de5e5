// Loops whose cycles follow from a CPU model's keys. Each is a region of ITERATIONS iterations.
#include <misscope.h>
#include <stdint.h>
#include <stdlib.h>

enum { ITERATIONS = 200000, LINE_WORDS = 8, LINES = 8192 }; // in the second level, not the first

static uint64_t words[LINES * LINE_WORDS] __attribute__((aligned(4096)));

#define LOOP(name, setup, body)                                                                    \
    do {                                                                                           \
        long left = ITERATIONS;                                                                    \
        misscope_begin(name);                                                                      \
        __asm__ volatile(setup "\n1: " body "\n dec %0; jnz 1b"                                    \
                         : "+r"(left)                                                              \
                         : "S"(words)                                                              \
                         : "rax", "rbx", "rcx", "rdx", "xmm0", "xmm1", "memory");                  \
        misscope_end(name);                                                                        \
    } while (0)

// Leaves a random number in the top bits of rax, after 4 cycles.
#define RANDOM_SETUP "mov $6364136223846793005, %%rbx; mov $1, %%eax"
#define RANDOM "imul %%rbx, %%rax; inc %%rax;"
// Loads from a random line.
#define RANDOM_LOAD                                                                                \
    RANDOM "mov %%rax, %%rdx; shr $51, %%rdx; shl $6, %%rdx; mov (%%rsi,%%rdx), %%rcx;"

__attribute__((noinline)) static void computing(void) {
    LOOP("width", "", ".rept 39; nop; .endr");
    LOOP("multiply-chain", "", ".rept 4; imul %%rax, %%rax; .endr");
    LOOP("multiply-unit", "", ".rept 4; imul $3, %%rbx, %%rax; .endr");
    LOOP("zeroing", "", ".rept 4; xor %%eax, %%eax; imul %%rax, %%rax; .endr");
    LOOP("across-blocks", "", ".rept 4; imul %%rax, %%rax; jmp 2f; nop; 2:; .endr");
    LOOP("float-chain", "", "addsd %%xmm1, %%xmm0; mulsd %%xmm1, %%xmm0");
    LOOP("through-memory", "", "mov (%%rsi), %%rax; imul %%rax, %%rax; mov %%rax, (%%rsi)");
    LOOP("through-a-copy", "",
         "mov (%%rsi), %%rax; imul %%rax, %%rax; lea 8(%%rsi), %%rdx; mov %%rax, -8(%%rdx)");
    LOOP("other-slot", "", "mov (%%rsi), %%rax; imul %%rax, %%rax; mov %%rax, 8(%%rsi)");
    LOOP("locked", "", "lock incq (%%rsi)");
}

__attribute__((noinline)) static void forwarding(void) {
    // No arithmetic connects the two pointers, which are only equal.
    LOOP("through-an-alias", "mov %%rsi, 512(%%rsi); mfence",
         "mov (%%rsi), %%rax; imul %%rax, %%rax; mov 512(%%rsi), %%rdx; mov %%rax, (%%rdx)");
    LOOP("part-of-a-store", "", "mov %%rax, (%%rsi); mov 4(%%rsi), %%eax");
    LOOP("wider-than-the-store", "", "mov %%eax, (%%rsi); mov (%%rsi), %%rax");
    LOOP("beside-the-store", "", "mov %%eax, (%%rsi); mov 4(%%rsi), %%eax; imul %%ecx, %%ecx");
    LOOP("split-load", "lea 60(%%rsi), %%rax; mov %%rax, (%%rax); mfence", "mov (%%rax), %%rax");
    if (!__builtin_cpu_supports("avx2")) return;
    LOOP("masked", "vpxor %%xmm1, %%xmm1, %%xmm1",
         "vpmaskmovd (%%rsi), %%ymm1, %%ymm0; .rept 4; imul %%rax, %%rax; .endr");
    LOOP("masked-at-null", "vpxor %%xmm1, %%xmm1, %%xmm1; mov $1, %%edx",
         "vpmaskmovd (%%rdx), %%ymm1, %%ymm0");
    __asm__ volatile("vzeroupper");
}

__attribute__((noinline)) static void dividing(void) {
    LOOP("divide", "mov $3, %%ebx", "xor %%edx, %%edx; div %%rbx");
}

// Each line points to the next of a ring through all of them.
static void link_lines(int is_shuffled) {
    static uint32_t order[LINES];
    for (uint32_t i = 0; i < LINES; i++) {
        uint32_t other = is_shuffled ? (uint32_t)rand() % (i + 1) : i;
        order[i] = order[other];
        order[other] = i;
    }
    for (uint32_t i = 0; i < LINES; i++)
        words[order[i] * LINE_WORDS] = (uint64_t)&words[order[(i + 1) % LINES] * LINE_WORDS];
}

__attribute__((noinline)) static void chasing(void) {
    link_lines(1);
    LOOP("chase", "mov %%rsi, %%rax", "mov (%%rax), %%rax");
    LOOP("chase-second-field", "mov %%rsi, %%rax", "mov 8(%%rax), %%rdx; mov (%%rax), %%rax");
}

__attribute__((noinline)) static void overlapping(void) {
    link_lines(0);
    LOOP("chase-in-order", "mov %%rsi, %%rax", "mov (%%rax), %%rax");
    LOOP("independent", RANDOM_SETUP, RANDOM_LOAD);
}

// The jumps are too many for a small target buffer.
__attribute__((noinline)) static void jumping(void) {
    LOOP("jumps", "", ".rept 15; jmp 2f; nop; 2:; .endr");
}

// Each jump keeps its target, so it is as quick as a direct one.
__attribute__((noinline)) static void jumping_indirectly(void) {
    LOOP("steady-targets", "", ".rept 15; lea 2f(%%rip), %%rax; jmp *%%rax; nop; 2:; .endr");
}

__attribute__((noinline)) static void guessing(void) {
    LOOP("coin", RANDOM_SETUP, RANDOM "js 2f; nop; 2:");
}

int main(void) {
    computing();
    forwarding();
    dividing();
    chasing();
    overlapping();
    jumping();
    jumping_indirectly();
    guessing();
    return 0;
}
