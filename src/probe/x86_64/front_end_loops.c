// The keys of an x86-64 core's front end that are sizes, or that need much code to show.
#include "probe/x86_64/core_loops.h"

#include <math.h>

// Each iteration runs the last `count` pieces of a long run of equal pieces.
typedef void RunLoop(uint64_t iterations, uint64_t count);
// Each iteration has a branch on a random bit, `count` jumps, and a branch on the bit `second` of
// the same random number.
typedef void HistoryLoop(uint64_t iterations, uint64_t count, uint64_t second, uint64_t seed);

// The jumps fill a first-level cache of 32K, and no target buffer's first level but Zen 5's holds
// them. No op cache holds the instructions.
#define MOST_JUMPS 2048
#define MOST_INSTRUCTIONS 8192
#define MOST_HISTORY 512
_Static_assert(MOST_HISTORY == CPU_MAX_HISTORY, "the run is as long as any history");

// clang-format off
#define RUN_LOOP(name, most, size_shift, piece) \
    RunLoop name; \
    ASM_FUNCTION(name, \
        "   lea 2f(%rip), %r11\n" \
        "   shl $" #size_shift ", %rsi\n" \
        "   sub %rsi, %r11\n" \
        "   jmp *%r11\n" \
        "   .p2align 6\n" \
        TIMES(most, piece) \
        "2: dec %rdi\n" \
        "   jz 3f\n" \
        "   jmp *%r11\n" \
        "3: ret\n")

#define JUMP_OF_16_BYTES "jmp 1f\n .p2align 4\n 1:"

RUN_LOOP(run_of_jumps, MOST_JUMPS, 4, JUMP_OF_16_BYTES);
// Decoders take at most 32 bytes in a cycle, so these come faster from an op cache.
RUN_LOOP(run_of_long_nops, MOST_INSTRUCTIONS, 3, ".byte 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0");
// These have the usual length of an instruction.
RUN_LOOP(run_of_usual_nops, MOST_INSTRUCTIONS, 2, ".byte 0x0f, 0x1f, 0x40, 0");

// A predictor hashes the branches' addresses, and at some addresses a short history hides the
// longest: Zen 1 remembers 14 or 33 jumps, by bit 6. So the loop is tried in two places.
#define HISTORY_LOOP(name, padding_bytes) \
    HistoryLoop name; \
    ASM_FUNCTION(name, \
        "   .p2align 7\n" \
        TIMES(padding_bytes, "nop") \
        "   lea 2f(%rip), %r11\n" \
        "   shl $4, %rsi\n" \
        "   sub %rsi, %r11\n" \
        "   movabs $6364136223846793005, %r8\n" \
        "   mov %rcx, %rax\n" \
        "4: imul %r8, %rax\n" \
        "   inc %rax\n" \
        "   js 5f\n" \
        "   nop\n" \
        "5: jmp *%r11\n" \
        "   .p2align 6\n" \
        TIMES(MOST_HISTORY, JUMP_OF_16_BYTES) \
        "2: bt %rdx, %rax\n" \
        "   jc 6f\n" \
        "   nop\n" \
        "6: dec %rdi\n" \
        "   jnz 4b\n" \
        "   ret\n")

HISTORY_LOOP(branches_apart, 0);
HISTORY_LOOP(shifted_branches_apart, 64);
// clang-format on

// A table takes a while to forget the run before, so the quickest of a few tries counts.
static double cycles_a_piece(Workbench *bench, RunLoop *loop, unsigned count) {
    enum { TRIES = 3, LEAST_PIECES = 16384 };
    const unsigned iterations = LEAST_PIECES / count;
    double cycles = INFINITY;
    for (int i = 0; i < TRIES; i++) {
        int64_t start_ns = stopwatch_now_ns();
        loop(iterations, count);
        cycles = fmin(cycles, stopwatch_cycles_since(&bench->watch, start_ns));
    }
    return cycles / (iterations * count);
}

// The length at which a run is half as much slower than a short one as the longest is, to within a
// sixteenth. It is NAN if the longest is hardly slower.
static double knee_of_run(Workbench *bench, RunLoop *loop, unsigned shortest, unsigned longest) {
    const double least_step = 1.2;
    const double fast = cycles_a_piece(bench, loop, shortest);
    const double slow = cycles_a_piece(bench, loop, longest);
    if (slow < least_step * fast) return NAN;
    // A binary search would not do, since what a table keeps of a run depends on the runs before.
    // For the same reason one slow length does not end the search.
    unsigned length = shortest;
    for (unsigned next = length; next < MIN(longest, 2 * length); next += next / 16)
        if (cycles_a_piece(bench, loop, next) < (fast + slow) / 2) length = next;
    return length;
}

double measure_near_targets(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    enum { FEW_JUMPS = 32 }; // as for interval.taken_branch
    return knee_of_run(bench, run_of_jumps, FEW_JUMPS, MOST_JUMPS);
}

double measure_far_branch(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    return cycles_a_piece(bench, run_of_jumps, MOST_JUMPS * 3 / 4);
}

double measure_op_cache(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    enum { FEW_INSTRUCTIONS = 256 };
    return knee_of_run(bench, run_of_long_nops, FEW_INSTRUCTIONS, MOST_INSTRUCTIONS);
}

double measure_decode(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    return cycles_a_piece(bench, run_of_usual_nops, MOST_INSTRUCTIONS * 15 / 16);
}

static double cycles_apart(Workbench *bench, HistoryLoop *loop, unsigned jumps,
                           unsigned second_bit) {
    enum { ITERATIONS = 1000 };
    // Each run has new random numbers, since a large predictor would learn the old ones by heart.
    loop(ITERATIONS / 4, jumps, second_bit, g_rand_int(bench->random));
    int64_t start_ns = stopwatch_now_ns();
    loop(ITERATIONS, jumps, second_bit, g_rand_int(bench->random));
    return stopwatch_cycles_since(&bench->watch, start_ns) / ITERATIONS;
}

// If the second branch always goes the way of the first, that saves half a misprediction for as
// long as the predictor remembers the first.
static bool remembers_across(Workbench *bench, HistoryLoop *loop, unsigned jumps) {
    enum { SIGN_BIT = 63, OTHER_BIT = 50, TRIES = 2 };
    const double least_saving_cycles = 4;
    double unrelated = INFINITY, related = INFINITY;
    for (int i = 0; i < TRIES; i++) {
        unrelated = fmin(unrelated, cycles_apart(bench, loop, jumps, OTHER_BIT));
        related = fmin(related, cycles_apart(bench, loop, jumps, SIGN_BIT));
    }
    return unrelated - related > least_saving_cycles;
}

double measure_history(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    enum { FEWEST_JUMPS = 8, OTHER_BRANCHES = 2 }; // the first one, and the jump into the run
    double longest = NAN;
    for (unsigned jumps = FEWEST_JUMPS; jumps + OTHER_BRANCHES <= MOST_HISTORY &&
                                        (remembers_across(bench, branches_apart, jumps) ||
                                         remembers_across(bench, shifted_branches_apart, jumps));
         jumps += jumps / 5)
        longest = jumps + OTHER_BRANCHES;
    return longest;
}
