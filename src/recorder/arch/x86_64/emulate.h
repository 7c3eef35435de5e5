// The instructions that translated code leaves to the recorder, but for system calls.
#pragma once

#include "recorder/arch/x86_64/fragment.h"
#include "recorder/core/thread.h"

void emulate_instruction(Thread *thread, const Exit *exit);

// In cpuid.c. The answer is eax, ebx, ecx and edx.
void cpuid_answer(uint32_t leaf, uint32_t subleaf, uint32_t answer[4]);
// Whether this processor can run what the pinned answers promise.
bool cpuid_can_pin(void);
// Whether the program gets them: see ToolNeeds.processor.
bool cpuid_is_pinned(void);
