// The test of core/work_limit.h in translated code.
#pragma once

#include "recorder/arch/x86_64/builder.h"

// Emits it, if it belongs before this instruction.
void work_poll_emit(Builder *builder, const Instruction *instruction);

// Every loop has such an instruction.
bool work_poll_may_close_loop(const Instruction *instruction);
