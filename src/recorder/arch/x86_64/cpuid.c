// What CPUID tells the program: the host's answer less what cannot be translated, or, in a
// deterministic run, one processor with the features of x86-64-v3.
#include "recorder/arch/x86_64/emulate.h"
#include "recorder/arch/x86_64/pinned_state.h"
#include "recorder/core/active_tools.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"

#include <cpuid.h>
#include <string.h>

enum { ANY_SUBLEAF = -1, EAX = 0, EBX, ECX, EDX };

typedef struct {
    uint32_t leaf;
    int32_t subleaf;
    uint32_t registers[4];
} Leaf;

static const Leaf hidden[] = {
    // Transactions always abort, and shadow stacks would trip on translated calls.
    {7, 0, {0, bit_HLE | bit_RTM, bit_SHSTK, 0}},
    // Newer than the decoder: SHA512, SM3, SM4, RAO-INT, CMPccXADD, AMX-FP16, AVX-IFMA and MOVRS;
    // AVX-VNNI-INT8, AVX-NE-CONVERT, AMX-COMPLEX, AVX-VNNI-INT16, AVX10 and APX.
    {7, 1, {0x80a0008f, 0, 0, 0x280530}},
};

#define V3_LEAF1_ECX                                                                               \
    (bit_SSE3 | bit_SSSE3 | bit_FMA | bit_CMPXCHG16B | bit_SSE4_1 | bit_SSE4_2 | bit_MOVBE |       \
     bit_POPCNT | bit_XSAVE | bit_OSXSAVE | bit_AVX | bit_F16C)
#define V3_LEAF7_EBX (bit_BMI | bit_AVX2 | bit_BMI2)
#define V3_EXTENDED_ECX (bit_LAHF_LM | bit_LZCNT)
#define CACHE(type, level, ways, sets)                                                             \
    { (type) | (level) << 5 | 1 << 8, ((ways)-1U) << 22 | 63, (sets)-1, 0 }

enum { ERMS = 1 << 9 }; // only a hint that REP MOVSB is fast

static const Leaf pinned[] = {
    {0, ANY_SUBLEAF, {0xd, signature_INTEL_ebx, signature_INTEL_ecx, signature_INTEL_edx}},
    {1, ANY_SUBLEAF, {0x000306c3, 0x00010800, V3_LEAF1_ECX, 0x078bfbff}},
    {2, ANY_SUBLEAF, {0x0000ff01}}, // leaf 4 has the caches
    {4, 0, CACHE(1, 1, 8, 64)},
    {4, 1, CACHE(2, 1, 8, 64)},
    {4, 2, CACHE(3, 2, 16, 1024)},
    {4, 3, CACHE(3, 3, 16, 8192)},
    {7, 0, {0, V3_LEAF7_EBX | ERMS}},
    {0xb, 0, {0, 1, 0x100}},
    {0xb, 1, {0, 1, 0x201}},
    // With room for AVX-512: see pinned_state.h.
    {0xd, 0, {X87_SSE_AVX, PINNED_STATE_BYTES, PINNED_STATE_BYTES}},
    {0xd, 2, {256, 576}},
    {0xd, 5, {64, 1088}},
    {0xd, 6, {512, 1152}},
    {0xd, 7, {1024, 1664}},
    {0x80000000, ANY_SUBLEAF, {0x80000008}},
    {0x80000001, ANY_SUBLEAF, {0, 0, V3_EXTENDED_ECX, 0x28100800}},
    {0x80000002, ANY_SUBLEAF, {0x2d363878, 0x762d3436, 0x33}}, // "x86-64-v3"
    {0x80000006, ANY_SUBLEAF, {0, 0, 0x04008040}},
    {0x80000007, ANY_SUBLEAF, {0, 0, 0, 0x100}}, // the time-stamp counter runs evenly
    {0x80000008, ANY_SUBLEAF, {0x302e}},
};

static const uint32_t *find_leaf(const Leaf *table, size_t count, uint32_t leaf, uint32_t subleaf) {
    static const uint32_t zeros[4];
    for (const Leaf *entry = table; entry < table + count; entry++)
        if (entry->leaf == leaf &&
            (entry->subleaf == ANY_SUBLEAF || (uint32_t)entry->subleaf == subleaf))
            return entry->registers;
    return zeros;
}

static void ask_host(uint32_t leaf, uint32_t subleaf, uint32_t answer[4]) {
    __cpuid_count(leaf, subleaf, answer[EAX], answer[EBX], answer[ECX], answer[EDX]);
}

static bool shows_near_baseline(void) {
    static enum { UNKNOWN, YES, NO } can_pin;
    if (tool_needs.processor != PROCESSOR_NEAR_BASELINE) return false;
    if (can_pin == UNKNOWN) can_pin = cpuid_can_pin() ? YES : NO;
    return can_pin == YES;
}

bool cpuid_is_pinned(void) {
    return tool_needs.processor == PROCESSOR_BASELINE || shows_near_baseline();
}

void cpuid_answer(uint32_t leaf, uint32_t subleaf, uint32_t answer[4]) {
    if (cpuid_is_pinned()) {
        uint32_t host[4] = {0};
        if (leaf == 1 && tool_needs.processor == PROCESSOR_NEAR_BASELINE)
            ask_host(leaf, subleaf, host);
        memcpy(answer, find_leaf(pinned, COUNT_OF(pinned), leaf, subleaf), 4 * sizeof *answer);
        answer[ECX] |= host[ECX] & (bit_PCLMUL | bit_AES | bit_RDRND);
        return;
    }
    ask_host(leaf, subleaf, answer);
    const uint32_t *mask = find_leaf(hidden, COUNT_OF(hidden), leaf, subleaf);
    for (int i = 0; i < 4; i++) answer[i] &= ~mask[i];
}

static bool host_has(uint32_t leaf, int reg, uint32_t features) {
    uint32_t answer[4];
    ask_host(leaf, 0, answer);
    return (answer[reg] & features) == features;
}

bool cpuid_can_pin(void) {
    return host_has(1, ECX, V3_LEAF1_ECX) && host_has(7, EBX, V3_LEAF7_EBX) &&
           host_has(0x80000001, ECX, V3_EXTENDED_ECX);
}
