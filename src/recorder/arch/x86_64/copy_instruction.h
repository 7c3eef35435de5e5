// Copies an instruction that is no branch. It stays as it is, but for a memory operand that would
// not mean the same in the code cache: one relative to rip, or to GS. Under a pinned CPUID, xsave
// and its kin also get a narrower mask.
#pragma once

#include "recorder/arch/x86_64/builder.h"

// Also counts the instruction as completed.
void copy_instruction(Builder *builder, const Instruction *instruction);
