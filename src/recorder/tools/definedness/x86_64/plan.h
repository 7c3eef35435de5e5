// Plans the Step of an instruction, from its mnemonic's rule and the decoder's operands.
#pragma once

#include "recorder/arch/x86_64/switch.h"
#include "recorder/tools/definedness/x86_64/step.h"

// In `is_trusted` code nothing is an error, and only copies keep undefined bits. The caller holds
// the recorder's lock. What the instruction does to the stack pointer, and the return address that
// a call stores, are not part of the step.
void plan_step(const Instruction *instruction, bool is_trusted, Step *step);

// Which of the six status flags the instruction reads, and which it is sure to overwrite.
typedef struct {
    uint16_t read, overwritten;
} FlagUse;

enum { STATUS_FLAGS = FLAGS_OF_LAHF | FLAG_OVERFLOW };

FlagUse plan_flag_use(const Instruction *instruction);
