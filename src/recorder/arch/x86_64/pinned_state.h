// Which components of the processor's state a program has when CPUID is pinned (cpuid.h).
//
// It is told of x87, SSE and AVX, and sizes its areas for xsave by CPUID. The host may have much
// more, such as AMX's 8 KiB of tiles. So the program's xsave and xrstor, and its signal frames, are
// limited to what it has been told of.
//
// A program that was built for AVX-512 uses it whatever CPUID says. From its first such instruction
// on, that state is included, so that it is not lost. The pinned size has room for it.
#pragma once

#include "recorder/arch/x86_64/context.h"

// The size that CPUID gives. AVX-512's components end at 2688.
enum { PINNED_STATE_BYTES = 2752 };

// A bit for each component, as in XCR0; and the size of an area that holds them.
uint32_t pinned_state_components(void);
uint32_t pinned_state_bytes(void);

// The program is about to run an instruction of AVX-512. The caller holds the lock.
void pinned_state_add_avx512(void);
