// The pieces of translated code that test and set the shadow. They use r10 and r11, as the heap
// checker's do. Those that are told that the flags are live leave them as they are.
#pragma once

#include "recorder/arch/x86_64/builder.h"
#include "recorder/tools/definedness/x86_64/shadow_registers.h"

// These jump to `target`, which is a stub, if they find an undefined bit.
void emit_test_registers(Builder *builder, RegisterSet registers, bool flags_are_live,
                         const uint8_t *target);
void emit_test_memory(Builder *builder, OperandAddress address, unsigned size_bytes,
                      bool flags_are_live, const uint8_t *target);

void emit_define_registers(Builder *builder, RegisterSet registers, bool flags_are_live);
// These two never change the flags. The second is for whole words.
void emit_define_memory(Builder *builder, OperandAddress address, unsigned size_bytes);
void emit_undefine_memory(Builder *builder, OperandAddress address, unsigned size_bytes);

// These give the shadow of an address, in an operand that leaves r10 free.
MemoryOperand emit_shadow_to_read(Builder *builder, OperandAddress address);
MemoryOperand emit_shadow_to_write(Builder *builder, OperandAddress address);

// Between these two, the flags may be changed, but not rax or r10.
void put_flags_aside(Builder *builder);
void put_flags_back(Builder *builder);

MemoryOperand registers_field(size_t offset); // of the thread's ShadowRegisters
// The set is tested and changed in halves, since an immediate has 32 bits.
MemoryOperand tainted_half(unsigned half);
OperandWidth widest_within(unsigned size_bytes);
