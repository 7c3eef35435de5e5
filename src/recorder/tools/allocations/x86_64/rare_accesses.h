// Counts, in a hook, the accesses that are not one short range at a plain address: repeated string
// instructions, gathers, bit strings and saves of the processor's state.
#pragma once

#include "recorder/arch/x86_64/builder.h"

void rare_accesses_emit(Builder *builder, const Instruction *instruction, const Access *access);
