// Works out which memory an instruction really accesses. That often differs from what its operands
// say: a long nop accesses nothing, a push goes below rsp, and a mask leaves out some lanes.
#pragma once

#include "recorder/arch/x86_64/instruction.h"

// Fills in the operand address and the accesses, given all that comes before them in the struct.
void decode_accesses(Instruction *instruction);
