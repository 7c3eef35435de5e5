// Which function each block of a run belongs to. It is settled when the block first runs, so that
// call paths and instructions agree. Safe to call from several threads.
#pragma once

#include "engine/observer.h"
#include "symbols/code_file.h"

// A function's index, shifted past these flags. Ids below FUNCTION_FIRST belong to no function, and
// are free for the map's users.
typedef uint32_t FunctionId;

enum {
    FUNCTION_IS_STUB = 1 << 0,
    FUNCTION_IS_CHOSEN = 1 << 1, // one of those that counting is restricted to
    FUNCTION_TOGGLES = 1 << 2,   // a call of it, unless recursive, flips whether it is counted
    FUNCTION_SHIFT = 4,
    FUNCTION_FIRST = 1 << FUNCTION_SHIFT,
};

typedef struct {
    CodeFile *file;
    const Symbol *symbol;
} CodeFunction;

typedef struct {
    const Block *block;
    uint64_t address;     // in the function's file
    const Symbol *symbol; // its function's, or in JIT code that of another version of the function
    FunctionId function;
    bool is_entry; // the function starts here
} LocatedBlock;

typedef struct CodeMap CodeMap;

// `chosen` is NULL, or names as people type them, ending with NULL. It must outlive the map.
CodeMap *code_map_new(char *const *chosen);
void code_map_free(CodeMap *map);

// Functions whose demangled names match any of these patterns, with * and ?, get FUNCTION_TOGGLES.
// The list ends with NULL, and must outlive the map.
void code_map_set_toggles(CodeMap *map, char *const *patterns);

void code_map_add_mapping(CodeMap *map, const SimMapping *mapping);
LocatedBlock code_map_locate_block(CodeMap *map, const Block *block);
// The mapping's file. Turns an address of the program into the file's.
CodeFile *code_map_locate(CodeMap *map, uint32_t mapping_number, uint64_t *address);

// The rest is for after the run, or for whoever holds the lock.
GMutex *code_map_lock(CodeMap *map);
const LocatedBlock *code_map_located(const CodeMap *map, uint32_t block_number);
uint32_t code_map_block_limit(const CodeMap *map); // above every block's number
const CodeFunction *code_map_function(const CodeMap *map, FunctionId function);
bool code_map_chosen_ran(const CodeMap *map, unsigned index);

// Every CodeFile that was mapped, refreshed.
const GPtrArray *code_map_files(CodeMap *map);
