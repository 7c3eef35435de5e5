// Writes a Jit's machine code. It knows nothing of which blocks are hot. Each architecture that has
// one implements it in its own folder.
//
// The code is a chain of two kinds of piece. A *body* takes one record, except for the fetch of the
// block's first line. An *edge* checks that the next record is a certain block's, makes that fetch
// unless the block before ended in the same line, and leads to the body.
//
//     hot area:    edge A | body A | edge A-B | body B | edge B-C | body C | open end
//                             |         |                    |                  |
//     rare area:           look-ups    exit                 exit               exit
//
// All that a run of hits does not need lies apart, in the rare area. An exit can later be linked to
// new code, which mostly starts with another edge.
#pragma once

#include "model/block_table.h"
#include "model/cache/first_level_lookup.h"
#include "model/variable_layout.h"

// What the code simulates, and how.
typedef struct {
    const BlockTable *blocks;
    FirstLevel *first;
    const FirstLevelLookups *lookups;
    int32_t *runs_left;        // see WindowChooser; NULL, or in the same mapping as `first`
    VariableLayout *variables; // or NULL
    bool wants_return_slots;
    DisabledSet disabled;
} JitTarget;

// What the code is given, and leaves behind.
typedef struct {
    FirstLevel *first;
    const uint64_t *record;
    const uint64_t *limit; // a check of the limit leaves if `record` has reached it
    uint32_t *block;       // the next in Batch.blocks
    uint64_t *return_slot; // the next in Batch.return_slots
    uint64_t id_count;     // of the blocks that the address space has defined
    uint64_t exit;         // for code_writer_exit_taken()
    uint64_t bound_words[RECORD_MAX_WORDS]; // of the record that is being taken, once lowered
} JitFrame;

// These lie in one mapping, so that the code reaches all of them with 32-bit displacements.
typedef struct {
    uint8_t *code; // the hot area, and then the rare one; an *offset* counts from here
    size_t area_bytes;
    JitFrame *frame;
    uint32_t *cells; // see first_level.h
    size_t cell_count;
    uint32_t *entries; // by block id: the offset of an edge from anywhere, or 0
} JitMemory;

// A jump that is taken when the next record is not the one that the code expected.
typedef struct {
    uint32_t site;  // the offset at which it is patched
    uint32_t block; // the number of the block that has just been taken
    uint32_t edges; // how many have been tried after that block
} JitExit;

// The most that one body and one edge add to either area. A block's 64 accesses take under 80 bytes
// each, and its fetches of up to 17 lines under 120 each, and its bound words under 64 each.
enum { JIT_STEP_BYTES = 9216 };
// The least hot code that a use of a cell takes.
enum { JIT_CELL_USE_BYTES = 16 };

typedef struct CodeWriter CodeWriter;

// Whether this processor can run the code.
bool code_writer_is_supported(void);

// It keeps the pointer to the target, whose core may be replaced by one with the same settings.
CodeWriter *code_writer_new(const JitTarget *target, const JitMemory *memory);
void code_writer_free(CodeWriter *writer);

// Forgets all code and cells, and writes the routines that blocks share. The code at offset 0
// leaves. The cells and the entries must be zeros.
void code_writer_restart(CodeWriter *writer);

// Where the next hot code goes.
uint32_t code_writer_offset(const CodeWriter *writer);
// What is left of the area that has less.
size_t code_writer_room_bytes(const CodeWriter *writer);

void code_writer_check_limit(CodeWriter *writer);
// An edge to the block whose records have this header. It follows the block `from->block`, and has
// an exit. If `from` is NULL, it can follow any block, and just leaves for another record.
void code_writer_edge(CodeWriter *writer, const JitExit *from, uint32_t header, const Block *to);
// For a regular block. `sample` is one of its records. Returns how many lines of code and accesses
// the block has.
unsigned code_writer_body(CodeWriter *writer, const Block *block, const uint64_t *sample);
void code_writer_jump(CodeWriter *writer, uint32_t offset);
// Follows a body with an exit that is always taken.
void code_writer_open_end(CodeWriter *writer, const Block *block);
// Goes on to the next record's edge in JitMemory.entries.
void code_writer_dispatch(CodeWriter *writer);
// Makes the exit lead to whatever is written next.
void code_writer_link(CodeWriter *writer, JitExit exit);

// Runs the code from an edge, with the frame filled in.
void code_writer_run(const CodeWriter *writer, uint32_t offset);
// After a run: whether it left through an exit, and which.
bool code_writer_exit_taken(const JitFrame *frame, JitExit *exit);

// Prints what has been written since the last call, as DEBUG_COMPILED_CODE.
void code_writer_log(CodeWriter *writer);
