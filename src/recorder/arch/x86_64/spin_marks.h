// What a block has for core/spin.h once the address space has a second thread: exits at its waiting
// points, and marks or checks of its stores.
#pragma once

#include "recorder/arch/x86_64/builder.h"

// Makes the instruction a waiting point, if it is one. Call this between arch_enter_library() and
// arch_leave_library().
void spin_marks_classify(Instruction *instruction);
// Whether the instruction must be the first of its block.
bool spin_marks_start_block(const Instruction *instruction);
// Emits what comes before the block's prologue.
void spin_marks_emit(Builder *builder, const Instruction *instructions, unsigned count);
