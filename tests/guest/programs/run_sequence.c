// run_sequence ROUNDS SIGNALS: runs a function from random_code.py on ROUNDS random states, and
// prints a hash of the registers and one of memory for each. With SIGNALS, it repeats all that
// under a fast timer until so many have come, and checks that every repeat gives the same.
#include "../cases/check.h"

#include <asm/prctl.h>
#ifdef UNDEFINED
#include <valgrind/memcheck.h>
#endif

enum { MAX_ROUNDS = 1000, STATUS_FLAGS = 0x8d5 };

struct {
    uint64_t general[16], flags, vector[16][4];
} state;
_Alignas(64) uint64_t arena[512], stack[128];
void sequence(void);

typedef struct {
    uint64_t registers, memory;
} Hashes;
static volatile long signals_left;

static void fill(void *start, size_t size, uint64_t *seed) {
    for (uint64_t *word = start; size; size -= 8) {
        *seed = *seed * 6364136223846793005 + 1442695040888963407;
        *word++ = *seed ^ *seed >> 29;
    }
}

static uint64_t hash(const void *start, size_t size) {
    uint64_t sum = 0;
    for (const uint64_t *word = start; size; size -= 8) {
        sum = (sum ^ *word++) * 0x9e3779b97f4a7c15;
        sum ^= sum >> 32;
    }
    return sum;
}

static Hashes run_round(uint64_t seed) {
    fill(&state, sizeof state, &seed), fill(arena, sizeof arena, &seed);
    fill(stack, sizeof stack, &seed);
    state.flags &= STATUS_FLAGS;
#ifdef UNDEFINED // for the check of uninitialised values, which then has work at every instruction
    VALGRIND_MAKE_MEM_UNDEFINED(&state.general[seed % 8], sizeof state - 64);
    VALGRIND_MAKE_MEM_UNDEFINED(&arena[seed % 256], sizeof arena / 2);
    VALGRIND_DISABLE_ERROR_REPORTING;
    sequence();
    VALGRIND_ENABLE_ERROR_REPORTING;
    VALGRIND_MAKE_MEM_DEFINED(&state, sizeof state), VALGRIND_MAKE_MEM_DEFINED(arena, sizeof arena);
    VALGRIND_MAKE_MEM_DEFINED(stack, sizeof stack);
#else
    sequence();
#endif
    return (Hashes){hash(&state, sizeof state),
                    hash(arena, sizeof arena) + hash(stack, sizeof stack)};
}

static void tick(int number, siginfo_t *info, void *context) {
    CHECK(number == info->si_signo && context);
    __asm__ volatile("mov $-1, %%r10; mov $-1, %%r11; pxor %%xmm3, %%xmm3" ::
                         : "r10", "r11", "xmm3");
    if (--signals_left > 0) alarm_in_us(20 + signals_left % 41);
}

int main(int argc, char **argv) {
    static Hashes first[MAX_ROUNDS];
    CHECK(argc == 3 && !syscall(SYS_arch_prctl, ARCH_SET_GS, arena));
    uint64_t rounds = strtoul(argv[1], NULL, 10);
    CHECK(rounds <= MAX_ROUNDS);
    use_alternate_stack(map_pages(16, READ_WRITE), 16 * PAGE, 0);
    on_signal(SIGALRM, tick, SA_ONSTACK | SA_RESTART);
    signals_left = strtol(argv[2], NULL, 10);
    if (signals_left) alarm_in_us(20);

    for (uint64_t i = 0; i < rounds; i++) first[i] = run_round(i);
    for (uint64_t i = 0; signals_left > 0; i = (i + 1) % rounds) {
        Hashes again = run_round(i);
        CHECK(again.registers == first[i].registers && again.memory == first[i].memory);
    }
    for (uint64_t i = 0; i < rounds; i++)
        printf("%016lx %016lx\n", first[i].registers, first[i].memory);
    return 0;
}
