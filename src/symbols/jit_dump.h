// The names, code and lines in a jitdump file (jit_dump_format.h), which may still be growing. Each
// compiled function is a *piece*, and is known by its Symbol.
#pragma once

#include "base/cursor.h"
#include "symbols/debug_info.h"
#include "symbols/symbol.h"

typedef struct JitDump JitDump;

JitDump *jit_dump_new(void);
void jit_dump_free(JitDump *dump);

// Takes the file's next bytes, which may end within a record. New code replaces what it overlaps.
void jit_dump_append(JitDump *dump, const uint8_t *bytes, size_t size_bytes);

// The next bytes are the start of another file, as after an exec. The pieces so far stay.
void jit_dump_restart(JitDump *dump);

// Whether something was found that is no part of a jitdump file. Nothing after it is read.
bool jit_dump_is_damaged(const JitDump *dump);

// Whether misscope's JVM agent writes it, which names all code within moments of its first run.
bool jit_dump_is_from_agent(const JitDump *dump);

// NULL if no piece is at the address now. A piece lives as long as the dump, even once replaced.
const Symbol *jit_dump_find(const JitDump *dump, uint64_t address);

// The last piece that had this code at the address, if the one that is there now has other code; or
// NULL.
const Symbol *jit_dump_find_replaced(const JitDump *dump, uint64_t address, const uint8_t *code,
                                     size_t size_bytes);

// Every piece so far.
const GPtrArray *jit_dump_symbols(const JitDump *dump);

// These take any Symbol. One that is not the dump's own stands for the last piece of the same name
// and extent. They give NULL if there is none, or if it came without lines or code.
DebugInfo *jit_dump_lines(JitDump *dump, const Symbol *symbol);
const uint8_t *jit_dump_code(const JitDump *dump, const Symbol *symbol);
