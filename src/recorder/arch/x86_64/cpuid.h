// What CPUID tells the program. That is the host's answer, less what cannot be translated. Or it is
// *pinned*: one processor with the features of x86-64-v3, so that libc picks the same routines on
// every host. arch_show_processor() chooses.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t eax, ebx, ecx, edx;
} CpuidAnswer;

CpuidAnswer cpuid_answer(uint32_t leaf, uint32_t subleaf);

bool cpuid_is_pinned(void);
