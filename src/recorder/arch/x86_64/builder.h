// A block that is being translated: its code so far, the state that the code leaves the thread in,
// and its static facts. This module also keeps track of what r10 and r11 hold (machine.h).
//
// Whoever emits an instruction that changes where the program's state is kept must update `state`,
// and add a recovery point straight after it. So a thread can be stopped between any two.
#pragma once

#include "recorder/arch/x86_64/instruction.h"
#include "recorder/core/definitions.h"
#include "recorder/core/guest_code.h"

// What the next RecoveryPoint will say. Its fields are whole words, because a processor stalls when
// it copies a struct whose bytes have just been stored one by one.
typedef struct {
    unsigned completed, completed_bytes, flags;
    BlockPhase phase;
    Register borrowed;
} BuilderState;

// A register's present value, as a word already in the record plus a constant.
typedef struct {
    uint8_t word; // 0 if unknown
    int64_t delta;
} KnownValue;

// The displacement of a store into the record.
typedef struct {
    uint8_t *at;
    uint8_t size_bytes;
} RecordDisplacement;

// Bytes among the code that are no instructions.
typedef struct {
    const uint8_t *start, *end;
} InlineData;

// The block's hook has one, and a tool may ask for one before each access.
enum { BLOCK_MAX_INLINE_DATA = 1 + BLOCK_MAX_ACCESSES };

typedef struct Builder {
    CodeSpace *space;
    BlockFinder *find_block;
    const GuestCode *guest;
    Assembler code;
    Fragment fragment;
    BuilderState state;
    BlockFacts facts;
    Register r10_holds;   // the program's R10 or R11, as in the Context; or else NO_REGISTER
    bool r11_is_programs; // it holds the same value as the program's in the Context
    Register r11_serves; // a tool has left a value in r11 that it derived from this; or NO_REGISTER
    bool block_uses_r10; // the program's
    bool cursor_is_saved; // Context.cursor is up to date

    // For record_accesses.c.
    KnownValue known[REGISTER_COUNT], known_segment[SEGMENT_GS + 1];
    RecordDisplacement record_displacements[RECORD_MAX_WORDS];
    unsigned record_displacement_count;

    InlineData inline_data[BLOCK_MAX_INLINE_DATA];
    unsigned inline_data_count;
} Builder;

// Starts a fragment at the end of the space, for the block that has these instructions.
void builder_start(Builder *builder, CodeSpace *space, BlockFinder *find_block,
                   const GuestCode *guest, const Instruction *instructions, unsigned count);
// Takes the fragment's code and recovery points from the space.
void builder_finish(Builder *builder);

// Makes `state` the state from the next instruction on.
void builder_add_point(Builder *builder);
// Changes its StateFlags, and then does that.
void builder_set_flags(Builder *builder, unsigned set, unsigned clear);

// Borrows `reg` for the translator, and keeps its value in Context.spill. Only one can be borrowed.
void builder_spill(Builder *builder, Register reg);
// Borrows it, and keeps its value in r10.
void builder_borrow_into_r10(Builder *builder, Register reg);
// Puts back whichever register is borrowed.
void builder_return_borrowed(Builder *builder);

// With rax borrowed, these put the flags into it and take them out again. That is much faster than
// pushf, and needs no stack. The third is for a stub that is left for while they are there.
void builder_save_flags(Builder *builder);
void builder_restore_flags(Builder *builder);
void builder_restore_flags_in_stub(Assembler *stub);

// For a tool in whose runs the cursor means nothing: it is about to overwrite r10 and r11.
void builder_take_scratch(Builder *builder);

// Puts the cursor in r11.
void builder_need_cursor(Builder *builder);
// Prepares r10 and r11 for an instruction of the program. Those in the set `used` become free for
// it to overwrite, and those in `needed` get the program's values.
void builder_need_registers(Builder *builder, unsigned used, unsigned needed);
// Returns a register that holds the program's `reg`: itself, or r10.
Register builder_read_register(Builder *builder, Register reg);
// Leaves the address in r10, with its segment's base added.
void builder_compute_address(Builder *builder, OperandAddress address);

// Notes that the bytes from `start` up to here are data.
void builder_note_data(Builder *builder, const uint8_t *start);
