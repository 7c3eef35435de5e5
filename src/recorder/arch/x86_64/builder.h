// A block being translated: its code so far, the state that the code is in, and its static facts.
//
// Whoever emits an instruction that changes where the program's state is kept updates `state` and
// calls builder_mark straight after it, so that a thread can be stopped between any two.
#pragma once

#include "recorder/arch/x86_64/decode.h"
#include "recorder/core/definitions.h"
#include "recorder/core/hooks.h"

// A register's present value, as a word already in the record plus a constant.
typedef struct {
    uint8_t word; // 0 if unknown
    int64_t delta;
} KnownValue;

typedef struct Builder {
    CodeSpace *space;
    Emitter code;
    Fragment fragment;
    Mark state;
    BlockFacts facts;
    bool r10_is_programs, r11_is_programs;
    bool cursor_slot_is_current;
    KnownValue known[REGISTER_COUNT], known_segment[SEGMENT_GS + 1];
    // Displacements into the record, which count from its start until its length is known.
    struct {
        uint8_t *at;
        bool wide;
    } record_offsets[RECORD_MAX_WORDS];
    unsigned record_offset_count;
} Builder;

void builder_mark(Builder *builder);
void builder_set_flags(Builder *builder, unsigned set, unsigned clear);
// From here on, `reg` is the translator's, and its value is in the spill slot.
void builder_spill(Builder *builder, Register reg);

// Puts the cursor in r11.
void builder_need_cursor(Builder *builder);
// Puts the program's r10 and r11 in place, as far as `needed` has them, and frees those in `used`.
void builder_need_registers(Builder *builder, unsigned used, unsigned needed);
// Returns a register that holds the program's `reg`: itself, or r10.
Register builder_read_register(Builder *builder, Register reg);
// Leaves the linear address in r10.
void builder_compute_address(Builder *builder, Address address);

// In record_accesses.c.

// The most record words that the instruction needs.
unsigned accesses_word_count(const Instruction *instruction);
bool accesses_need_own_block(const Instruction *instruction);
// Emit the stores into the record that go before and after the instruction.
void accesses_record_before(Builder *builder, const Instruction *instruction);
void accesses_record_after(Builder *builder, const Instruction *instruction);
// Once the record's length is known.
void accesses_finish(Builder *builder);

// In copy_instruction.c: emits an instruction that is no branch, and counts it as completed.
void copy_instruction(Builder *builder, const Instruction *instruction);

// In hook_calls.c: emits a call before the next instruction. If `copied_bytes` is not 0, the
// handler gets a copy of that much of the data.
void hook_emit_call(Builder *builder, Hook hook, size_t copied_bytes);

// In branches.c: these end the block.
void branch_translate(Builder *builder, const Instruction *instruction);
void branch_fall_through(Builder *builder, GuestAddress next);
