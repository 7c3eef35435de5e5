// Source lines and inlined functions from DWARF. A compilation unit is read when an address in it
// is first asked for. All text lives as long as the DebugInfo.
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct DebugInfo DebugInfo;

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

// NULL if the file has no DWARF. The file must outlive the result.
DebugInfo *debug_info_new(Elf *elf);
void debug_info_free(DebugInfo *info);

// The instruction's line. `next` gets the address where the line table next says something new, or
// UINT64_MAX.
SourceLine debug_info_line(DebugInfo *info, uint64_t address, uint64_t *next);

// The innermost function that the instruction belongs to, or NULL.
const SourceScope *debug_info_scope(DebugInfo *info, uint64_t address);

// Adds the names of all functions that were inlined somewhere to a set. This reads every unit.
void debug_info_add_inlined_names(DebugInfo *info, GHashTable *names);

// The unwind tables in .debug_frame, or NULL.
Dwarf_CFI *debug_info_frames(DebugInfo *info);
