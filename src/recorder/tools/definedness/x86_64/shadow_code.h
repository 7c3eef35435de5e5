// The pieces of translated code that test and set the shadow. They use r10 and r11, as the heap
// checker's do. Those that are told that the flags are live leave them as they are.
#pragma once

#include "recorder/arch/x86_64/builder.h"
#include "recorder/tools/definedness/x86_64/step.h"

// These jump to `target`, which is a stub, if they find an undefined bit.
void emit_test_registers(Builder *builder, RegisterSet registers, bool flags_are_live,
                         const uint8_t *target);
void emit_test_memory(Builder *builder, OperandAddress address, unsigned size_bytes,
                      bool flags_are_live, const uint8_t *target);

void emit_define_registers(Builder *builder, RegisterSet registers, bool flags_are_live);
// These two never change the flags. The second is for whole words.
void emit_define_memory(Builder *builder, OperandAddress address, unsigned size_bytes);
void emit_undefine_memory(Builder *builder, OperandAddress address, unsigned size_bytes);

// Copies so many bytes of shadow from the step's input to its output, of which at most one is in
// memory. An output that is a register is defined above them. Origins are not copied.
void emit_copy(Builder *builder, const Step *step, unsigned size_bytes, bool flags_are_live);
