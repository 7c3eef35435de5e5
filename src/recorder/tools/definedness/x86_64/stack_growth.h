// Makes new parts of the stack undefined. A function may keep data in the red zone below the stack
// pointer, and may then move the pointer down over it. So, as in Memcheck:
//
//     when the pointer goes down    what comes newly into the red zone is undefined
//     at a call                     the whole red zone is
//
// A pointer that is loaded from elsewhere is taken to be on another stack, and nothing changes.
#pragma once

#include "recorder/arch/x86_64/builder.h"

// Comes before each instruction of a block, in order, and after that one's step.
void stack_growth_emit(Builder *builder, const Instruction *instruction, const Instruction *end);
