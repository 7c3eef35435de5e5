// Emits the stores that put an instruction's addresses in its block's record, and describes to the
// host how to read them (trace/definition.h).
//
// A base register is stored once for all of a block's accesses that are based on it. The host adds
// each displacement, and the constants that pushes and additions have put in the register since.
#pragma once

#include "recorder/arch/x86_64/builder.h"

// At least the number of record words that the instruction needs, if it can share a block.
unsigned record_accesses_word_count(const Instruction *instruction);
// Whether it has an access of a form other than FORM_PLAIN to record.
bool record_accesses_need_own_block(const Instruction *instruction);

// Emit what goes before and after the instruction.
void record_accesses_before(Builder *builder, const Instruction *instruction);
void record_accesses_after(Builder *builder, const Instruction *instruction);
// Completes the stores, once the record's length is known.
void record_accesses_finish(Builder *builder);
