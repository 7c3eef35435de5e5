// The source lines and inlined functions of some code, wherever they come from: DWARF
// (dwarf_info.h), Go's own tables (go_table.h) or a JIT compiler (jit_dump.h). Each part is read
// when an address in it is first asked for. All text lives as long as the DebugInfo.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// Of functions inlined into each other. It keeps a damaged file from overflowing the stack.
enum { MAX_SCOPE_NESTING = 1024 };

typedef struct {
    const char *file; // absolute where the compiler said from where; NULL if unknown
    uint32_t line;
} SourceLine;

// A function's code: compiled by itself, or inlined into `caller`.
typedef struct SourceScope {
    const struct SourceScope *caller;
    SourceLine call;         // in the caller
    const char *name;        // as the linker knows it, if it does
    const char *source_name; // without its class, namespace or parameters; or NULL
    SourceLine definition;
} SourceScope;

typedef struct DebugInfo DebugInfo;

// The functions below say what each does. Code that is only ever reached through one symbol, as a
// JIT compiler's is, needs no `add_` functions.
typedef struct {
    SourceLine (*line)(DebugInfo *info, uint64_t address, uint64_t *next);
    const SourceScope *(*scope)(DebugInfo *info, uint64_t address);
    void (*add_inlined_names)(DebugInfo *info, GHashTable *names);
    void (*add_functions)(DebugInfo *info, GArray *symbols, GStringChunk *names);
    void (*free)(DebugInfo *info);
} DebugInfoReader;

// Each kind's own structure begins with this.
struct DebugInfo {
    const DebugInfoReader *reader;
};

// The instruction's line. `next` gets the address where the line table next says something new, or
// UINT64_MAX.
static inline SourceLine debug_info_line(DebugInfo *info, uint64_t address, uint64_t *next) {
    return info->reader->line(info, address, next);
}

// The innermost function that the instruction belongs to, or NULL.
static inline const SourceScope *debug_info_scope(DebugInfo *info, uint64_t address) {
    return info->reader->scope(info, address);
}

// Adds the names of all functions that were inlined somewhere to a set. This reads everything.
static inline void debug_info_add_inlined_names(DebugInfo *info, GHashTable *names) {
    info->reader->add_inlined_names(info, names);
}

// Appends a Symbol for each function, with its name in `names`. This too may read everything.
static inline void debug_info_add_functions(DebugInfo *info, GArray *symbols, GStringChunk *names) {
    info->reader->add_functions(info, symbols, names);
}

static inline void debug_info_free(DebugInfo *info) {
    info->reader->free(info);
}
