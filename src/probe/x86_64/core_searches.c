// The keys of an x86-64 core that take a search, a choice of instructions or memory of their own.
#include "base/pages.h"
#include "probe/x86_64/core_loops.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>

// Each iteration loads two of the lines, with `fillers` instructions between the loads. The two
// misses overlap only if the core can hold all those instructions while it waits for the first.
// Both addresses wait for both loads of the iteration before.
typedef void PairLoop(uint64_t iterations, const uint32_t *offsets, const void *base,
                      uint64_t fillers, void *scratch);

#define MOST_FILLERS 1024

// clang-format off
// The loop jumps to its last `fillers` fillers, each of which must be 4 bytes long.
#define PAIR_LOOP(name, filler) \
    PairLoop name; \
    ASM_FUNCTION(name, \
        "   lea 2f(%rip), %r11\n" \
        "   shl $2, %rcx\n" \
        "   sub %rcx, %r11\n" \
        "1: mov (%rsi), %eax\n" \
        "   mov 4(%rsi), %ecx\n" \
        "   mov (%rdx,%rax), %rax\n" \
        "   jmp *%r11\n" \
        TIMES(MOST_FILLERS, filler) \
        "2: add (%rdx,%rcx), %rax\n" \
        "   add %rax, %rdx\n" \
        "   add $8, %rsi\n" \
        "   dec %rdi\n" \
        "   jnz 1b\n" \
        "   ret\n")

PAIR_LOOP(pairs_around_results, "lea (%r8,%r9), %r10");
PAIR_LOOP(pairs_around_waiters, "lea (%rax,%r9), %r10");
PAIR_LOOP(pairs_around_stores, "mov %r9, 8(%r8)");

CORE_LOOP(adds_of_16_bytes, "", ON_VECTORS("vpaddd %xmm12, %xmm\\r, %xmm\\r"), "");
CORE_LOOP(adds_of_32_bytes, "", ON_VECTORS("vpaddd %ymm12, %ymm\\r, %ymm\\r"), "vzeroupper");
CORE_LOOP(adds_of_64_bytes, "", ON_VECTORS("vpaddd %zmm12, %zmm\\r, %zmm\\r"), "vzeroupper");

// Chains of 32-byte loads of which only the first 8 bytes are live. Those must be 0.
CORE_LOOP(avx2_masked_chain, "mov $-1, %rax\n vmovq %rax, %xmm1\n xor %eax, %eax",
    REPEATED("vpmaskmovd (%rbp,%rax), %ymm1, %ymm0\n vmovq %xmm0, %rax"), "vzeroupper");
CORE_LOOP(avx512_masked_chain, "mov $0xff, %eax\n kmovd %eax, %k1\n xor %eax, %eax",
    REPEATED("vmovdqu8 (%rbp,%rax), %ymm0{%k1}{z}\n vmovq %xmm0, %rax"), "vzeroupper");
// clang-format on

static double time_pairs(Workbench *bench, PairLoop *loop, const ScatteredLines *lines,
                         unsigned fillers) {
    workbench_place_lines(bench, lines, LEVEL_MEMORY);
    int64_t start_ns = stopwatch_now_ns();
    loop(SCATTERED_LINES / 2, lines->offsets, lines->base, fillers, bench->scratch);
    return stopwatch_cycles_since(&bench->watch, start_ns);
}

// The most fillers with which two misses still overlap; NAN if even `limit` do.
static double most_fillers_in_flight(Workbench *bench, PairLoop *loop, unsigned limit) {
    // Two misses in a row take nearly twice as long as two that overlap.
    const double serial_factor = 1.45;
    g_assert(limit <= MOST_FILLERS);
    ScatteredLines lines;
    workbench_scatter(bench, 1, &lines);
    double threshold = serial_factor * time_pairs(bench, loop, &lines, 0);
    unsigned fitting = 0, too_many = limit;
    while (too_many - fitting > 1) {
        unsigned middle = (fitting + too_many) / 2;
        if (time_pairs(bench, loop, &lines, middle) < threshold)
            fitting = middle;
        else
            too_many = middle;
    }
    return too_many < limit ? (double)fitting : NAN;
}

double measure_window(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    enum { LOADS = 2 }; // which are in flight too
    return most_fillers_in_flight(bench, pairs_around_results, CPU_MAX_WINDOW) + LOADS;
}

// These fillers wait for the first load.
double measure_scheduler(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    return most_fillers_in_flight(bench, pairs_around_waiters, CPU_MAX_SCHEDULER);
}

double measure_store_queue(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    return most_fillers_in_flight(bench, pairs_around_stores, CPU_MAX_STORES);
}

// A vector that is split in two takes twice as long. One that only has fewer units to choose from,
// as on Intel's cores with 64 bytes, takes 1.5 times as long.
static bool is_split(Workbench *bench, TimedCode *wide, TimedCode *narrow) {
    const double split_factor = 1.75;
    double narrow_cycles = workbench_time_code(bench, narrow, NULL);
    return workbench_time_code(bench, wide, NULL) > split_factor * narrow_cycles;
}

double measure_vector_size(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    if (!__builtin_cpu_supports("avx2") || is_split(bench, adds_of_32_bytes, adds_of_16_bytes))
        return 16;
    if (!__builtin_cpu_supports("avx512f") || is_split(bench, adds_of_64_bytes, adds_of_32_bytes))
        return 32;
    return 64;
}

// The control is the same load across two lines of one page. The second page is never touched, so
// it is not present, like the memory just beyond a program's newest allocation.
double measure_masked_fault(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    enum { MAPPED_BYTES = 2 * WORKBENCH_PAGE_BYTES, LIVE_BYTES = 8 };
    if (!__builtin_cpu_supports("avx2")) return NAN;
    bool has_avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    TimedCode *chain = has_avx512 ? avx512_masked_chain : avx2_masked_chain;
    char *page = pages_new(MAPPED_BYTES);
    page[0] = 1;
    double cycles = workbench_time_code(bench, chain, page + WORKBENCH_PAGE_BYTES - LIVE_BYTES) -
                    workbench_time_code(bench, chain, page + WORKBENCH_PAGE_BYTES / 2 - LIVE_BYTES);
    pages_free(page, MAPPED_BYTES);
    return cycles / REPEATS;
}

// A run of jumps, each to the next, that is several times too long for any target buffer. They are
// so close together that the code fits L2, and that fetching it adds little to each.
double measure_btb_miss(Workbench *bench, const KeyLoop *row) {
    static const uint8_t jump[] = {0xeb, 0x02, 0x66, 0x90}; // jmp over a two-byte nop
    enum { JUMPS = 65536, RETURN = 0xc3, CODE_BYTES = JUMPS * sizeof jump + 1, RUNS = 3 };
    uint8_t *code = pages_new(CODE_BYTES);
    for (size_t i = 0; i < JUMPS; i++) memcpy(code + i * sizeof jump, jump, sizeof jump);
    code[CODE_BYTES - 1] = RETURN;
    double cycles = NAN; // if a security policy forbids code that was made at run time
    if (mprotect(code, CODE_BYTES, PROT_READ | PROT_EXEC) == 0)
        for (int run = 0; run < RUNS; run++) {
            int64_t start_ns = stopwatch_now_ns();
            ((void (*)(void))code)();
            cycles = stopwatch_cycles_since(&bench->watch, start_ns) / JUMPS;
        }
    pages_free(code, CODE_BYTES);
    return cycles - workbench_time_code(bench, row->control, bench->scratch) / row->operations;
}
