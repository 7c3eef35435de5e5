// Emits the end of a block. The program's stack only ever holds the program's own return addresses,
// so exceptions and backtraces work, and a return is an indirect branch like any other. Nothing of
// the program's state changes before the last access that can fault.
#pragma once

#include "recorder/arch/x86_64/builder.h"

// For a block whose last instruction is not copied.
void branches_emit(Builder *builder, const Instruction *instruction);
// For any other, which goes on at `next`.
void branches_emit_run_on(Builder *builder, GuestAddress next);
