// The functions of one ELF file: from its symbol tables, its PLT and its unwind tables.
#pragma once

#include "symbols/debug_info.h"
#include "symbols/symbol.h"

#include <gelf.h>
#include <glib.h>

typedef struct {
    GArray *functions; // Symbol, in address order, none overlapping
    GArray *aliases;   // Symbol: further names of those functions, in address order
    GStringChunk *names;
} FunctionTable;

// All but the first may be NULL. The table needs none of them afterwards.
typedef struct {
    Elf *elf;
    Elf *debug;      // the separate debug file
    Elf *mini;       // MiniDebugInfo, which has the symbols that the file itself lacks
    DebugInfo *info; // to name the functions from as well, which is slow
} SymbolSources;

FunctionTable *function_table_new(const SymbolSources *sources);

// False if the file was stripped, at least of the names that it does not export.
bool function_table_has_local_names(const FunctionTable *table);

// The same kind of table, with the file's variables and constants in place of its functions.
FunctionTable *function_table_of_variables(Elf *elf, Elf *debug);

// From symbols in any order that have no sizes: each ends where the next starts, or at its own
// `end` if that comes first. The table takes over `names`.
FunctionTable *function_table_from_labels(GArray *symbols, GStringChunk *names);

void function_table_free(FunctionTable *table);

// The last function that starts at or before the address, or NULL. It may end before it.
const Symbol *function_table_floor(const FunctionTable *table, uint64_t address);
