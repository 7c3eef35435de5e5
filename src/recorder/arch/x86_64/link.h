// How translated blocks reach each other.
//
// A direct branch leads to an exit stub until its target is translated, and is then patched.
// An indirect branch jumps through a table, indexed by the low 16 bits of its target, to a look-up
// entry: code that compares the target with its own, and else jumps to the next entry of the chain.
#pragma once

#include "recorder/arch/x86_64/emit.h"
#include "recorder/arch/x86_64/fragment.h"

enum { LOOKUP_TABLE_ENTRIES = 1 << 16, LOOKUP_TABLE_BYTES = 8 * LOOKUP_TABLE_ENTRIES };

// Emits a stub that leaves the cache with `exit`, for the jump whose displacement is at `site`.
uint8_t *link_stub(CodeSpace *space, Exit exit, const uint8_t *site);
// A stub for a dead block's entry to jump to.
uint8_t *link_entry_stub(CodeSpace *space, GuestAddress pc);

// These two are safe while other threads run the code.
void link_patch(uint8_t *site, const uint8_t *target);
void link_divert_entry(uint8_t *entry, const uint8_t *target);

// If `site` is a branch that ends the newest fragment, rearranges that end so that the branch runs
// on into the next fragment, and returns true. No other thread may exist.
bool link_fall_through(CodeSpace *space, const uint8_t *site);

// How a thread leaves after missing the table. Its target is then in context.pc.
extern const Exit exit_lookup;

void lookup_table_reset(CodeSpace *space);
// With the target in r10 and rcx spilled, jumps through the table.
void lookup_emit_jump(const CodeSpace *space, Emitter *code);
// Emits the entry for `pc`, which leads to `block`, or, if that is NULL, into the next fragment.
Fragment lookup_entry_emit(CodeSpace *space, GuestAddress pc, const uint8_t *block);
void lookup_table_add(CodeSpace *space, const Fragment *entry);
