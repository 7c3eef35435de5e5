// Under the neutral layout, a large variable of the program is simulated as if it started a line.
//
// The linker aligns an array to 16 or 32 bytes, so any variable before it decides whether its
// elements straddle lines. For elements of 64 bytes, that doubles the misses or not.
//
// To look every address up would be too slow. But a word of a block's record nearly always points
// into the same variable, or into none. So a word that points into a variable in the block's first
// run is *bound* to it. Whenever it points there, it is lowered by the variable's offset in its
// line. That leaves it within the variable's own pages, and keeps every stride.
#pragma once

#include "model/block_table.h"

// Smaller variables take too few lines to matter.
enum { VARIABLE_LEAST_BYTES = 4096 };

// Gives the extent of the variable at `address` if it is of the block's own file, or else an empty
// range. Several cores may call it at once.
typedef struct {
    AddressRange (*find)(void *self, const Block *block, uint64_t address); // or NULL
    void *self;
} VariableFinder;

typedef struct {
    uint64_t low;        // the word's value when it points to the variable's start
    uint32_t size_bytes; // at most INT32_MAX
    uint8_t word;        // 0 ends a list
    uint8_t slide_bytes;
} BoundWord;

typedef struct VariableLayout VariableLayout;

VariableLayout *variable_layout_new(VariableFinder finder, uint32_t line_bytes);
void variable_layout_free(VariableLayout *layout); // which may be NULL

// The block's bound words. The first call for a block must have the record of its first run. That
// call also gives the finder each constant address, so that it learns of all variables in use.
const BoundWord *variable_layout_bindings(VariableLayout *layout, const Block *block,
                                          const uint64_t *record);

// Returns `record` if the block has no bound word, or else its lowered `copy`.
const uint64_t *variable_layout_apply(VariableLayout *layout, const Block *block,
                                      const uint64_t *record, uint64_t copy[RECORD_MAX_WORDS]);
