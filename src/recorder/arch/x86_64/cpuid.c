#include "recorder/arch/x86_64/cpuid.h"

#include "recorder/arch/x86_64/pinned_state.h"
#include "recorder/core/numbers.h"

#include <cpuid.h>

enum { ANY_SUBLEAF = -1 };

typedef struct {
    uint32_t leaf;
    int32_t subleaf;
    CpuidAnswer answer;
} CpuidLeaf;

// The bits of the host's answers that the program does not see.
static const CpuidLeaf hidden[] = {
    // Transactions always abort, and shadow stacks would trip on translated calls.
    {7, 0, {.ebx = bit_HLE | bit_RTM, .ecx = bit_SHSTK}},
    // These stay hidden with any decoder, so that a program takes the same paths under every build.
    // Zydis 4.1 knows neither APX nor AVX10, and the translator saves and renames only 16
    // registers.
    // Newer than Zydis 4.0: SHA512, SM3, SM4, RAO-INT, CMPccXADD, AMX-FP16, AVX-IFMA and MOVRS;
    // AVX-VNNI-INT8, AVX-NE-CONVERT, AMX-COMPLEX, AVX-VNNI-INT16, AVX10 and APX.
    {7, 1, {.eax = 0x80a0008f, .edx = 0x280530}},
};

#define V3_LEAF1_ECX                                                                               \
    (bit_SSE3 | bit_SSSE3 | bit_FMA | bit_CMPXCHG16B | bit_SSE4_1 | bit_SSE4_2 | bit_MOVBE |       \
     bit_POPCNT | bit_XSAVE | bit_OSXSAVE | bit_AVX | bit_F16C)
#define V3_LEAF7_EBX (bit_BMI | bit_AVX2 | bit_BMI2)
#define V3_EXTENDED_ECX (bit_LAHF_LM | bit_LZCNT)
// A data (1), instruction (2) or unified (3) cache with lines of 64 bytes, as leaf 4 describes it.
#define CACHE(type, level, ways, sets)                                                             \
    { (type) | (level) << 5 | 1 << 8, ((ways)-1U) << 22 | 63, (sets)-1, 0 }

enum { ERMS = 1 << 9 }; // only a hint that REP MOVSB is fast

// The processor calls itself a Haswell with one core. A leaf that is not here is all zero.
static const CpuidLeaf pinned[] = {
    {0, ANY_SUBLEAF, {0xd, signature_INTEL_ebx, signature_INTEL_ecx, signature_INTEL_edx}},
    {1, ANY_SUBLEAF, {0x000306c3, 0x00010800, V3_LEAF1_ECX, 0x078bfbff}},
    {2, ANY_SUBLEAF, {.eax = 0x0000ff01}}, // leaf 4 has the caches
    {4, 0, CACHE(1, 1, 8, 64)},
    {4, 1, CACHE(2, 1, 8, 64)},
    {4, 2, CACHE(3, 2, 16, 1024)},
    {4, 3, CACHE(3, 3, 16, 8192)},
    {7, 0, {.ebx = V3_LEAF7_EBX | ERMS}},
    // One thread in a core, and one core in the package.
    {0xb, 0, {.ebx = 1, .ecx = 0x100}},
    {0xb, 1, {.ebx = 1, .ecx = 0x201}},
    // The size and offset of each state component, with room for AVX-512: see pinned_state.h.
    {0xd, 0, {.eax = COMPONENTS_UP_TO_AVX, .ebx = PINNED_STATE_BYTES, .ecx = PINNED_STATE_BYTES}},
    {0xd, 2, {.eax = 256, .ebx = 576}},
    {0xd, 5, {.eax = 64, .ebx = 1088}},
    {0xd, 6, {.eax = 512, .ebx = 1152}},
    {0xd, 7, {.eax = 1024, .ebx = 1664}},
    {0x80000000, ANY_SUBLEAF, {.eax = 0x80000008}},
    {0x80000001, ANY_SUBLEAF, {.ecx = V3_EXTENDED_ECX, .edx = 0x28100800}},
    {0x80000002, ANY_SUBLEAF, {.eax = 0x2d363878, .ebx = 0x762d3436, .ecx = 0x33}}, // "x86-64-v3"
    {0x80000006, ANY_SUBLEAF, {.ecx = 0x04008040}}, // the L2 cache again
    {0x80000007, ANY_SUBLEAF, {.edx = 0x100}},      // the time-stamp counter runs evenly
    {0x80000008, ANY_SUBLEAF, {.eax = 0x302e}},     // addresses have 48 bits, and physical ones 46
};

static ProcessorShown processor;

static CpuidAnswer find_leaf(const CpuidLeaf *table, size_t count, uint32_t leaf,
                             uint32_t subleaf) {
    for (const CpuidLeaf *entry = table; entry < table + count; entry++)
        if (entry->leaf == leaf &&
            (entry->subleaf == ANY_SUBLEAF || (uint32_t)entry->subleaf == subleaf))
            return entry->answer;
    return (CpuidAnswer){0};
}

static CpuidAnswer ask_host(uint32_t leaf, uint32_t subleaf) {
    CpuidAnswer answer;
    __cpuid_count(leaf, subleaf, answer.eax, answer.ebx, answer.ecx, answer.edx);
    return answer;
}

static bool has_all(uint32_t bits, uint32_t features) {
    return (bits & features) == features;
}

static bool host_runs_baseline(void) {
    return has_all(ask_host(1, 0).ecx, V3_LEAF1_ECX) && has_all(ask_host(7, 0).ebx, V3_LEAF7_EBX) &&
           has_all(ask_host(0x80000001, 0).ecx, V3_EXTENDED_ECX);
}

const char *arch_show_processor(ProcessorShown shown) {
    if (shown == PROCESSOR_OF_HOST || host_runs_baseline())
        processor = shown;
    else if (shown == PROCESSOR_BASELINE)
        return "--deterministic shows the program an x86-64-v3 processor, and this one lacks some "
               "of that; run without the option";
    return NULL;
}

bool cpuid_is_pinned(void) {
    return processor != PROCESSOR_OF_HOST;
}

CpuidAnswer cpuid_answer(uint32_t leaf, uint32_t subleaf) {
    if (cpuid_is_pinned()) {
        CpuidAnswer answer = find_leaf(pinned, COUNT_OF(pinned), leaf, subleaf);
        if (leaf == 1 && processor == PROCESSOR_NEAR_BASELINE)
            answer.ecx |= ask_host(leaf, subleaf).ecx & (bit_PCLMUL | bit_AES | bit_RDRND);
        return answer;
    }
    CpuidAnswer host = ask_host(leaf, subleaf);
    CpuidAnswer mask = find_leaf(hidden, COUNT_OF(hidden), leaf, subleaf);
    return (CpuidAnswer){host.eax & ~mask.eax, host.ebx & ~mask.ebx, host.ecx & ~mask.ecx,
                         host.edx & ~mask.edx};
}

// Without the size of a signal's frame, which is the host's, libc works it out from CPUID.
bool arch_passes_auxiliary(uint64_t type) {
    return type != AT_MINSIGSTKSZ || !cpuid_is_pinned();
}

uint64_t arch_auxiliary_value(uint64_t type, uint64_t own_value) {
    return type == AT_HWCAP && cpuid_is_pinned() ? cpuid_answer(1, 0).edx : own_value;
}
