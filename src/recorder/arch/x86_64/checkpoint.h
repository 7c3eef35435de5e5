// Stops code once its count of instructions has reached ARCH_CHECKPOINT_COUNT, for core/modes.h.
#pragma once

#include "recorder/arch/x86_64/builder.h"

// Emits the test at the start of the block that ends in `last`, if that block needs one.
void checkpoint_emit(Builder *builder, const Instruction *last, Register count);
