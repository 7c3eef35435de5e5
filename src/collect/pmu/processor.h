// Which processor this is, in the terms that its vendor's lists and manuals use.
#pragma once

#include "collect/pmu/pmu.h"

typedef struct {
    // On x86, from CPUID. Elsewhere the vendor is empty.
    char vendor[16];
    unsigned family, model, stepping;
    // On Arm, the register MIDR_EL1. Elsewhere 0.
    uint32_t midr;
} Processor;

// The processor whose cores have this PMU; for NULL, that of the first CPU.
Processor processor_of(const Pmu *core);

// "AuthenticAMD-26-2-1" or "0x410fd4f1", as the vendors' map files write it. The caller frees it.
char *processor_id(const Processor *processor);

// The name of the first CPU as text for people, or NULL. The caller frees it.
char *processor_name(void);

// Who designed an Arm core, and which core it is: 0x41d4f is Arm's Neoverse V2.
static inline uint32_t midr_design(uint32_t midr) {
    return (midr >> 24) << 12 | (midr >> 4 & 0xfff);
}

// The core's version: 0x12 is r1p2.
static inline uint32_t midr_version(uint32_t midr) {
    return (midr >> 20 & 0xf) << 4 | (midr & 0xf);
}
