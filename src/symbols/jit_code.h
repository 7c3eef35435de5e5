// What a runtime has said of one process's JIT code, in its perf map and its jitdump file.
//
// A runtime may write both. V8 writes each name to the map at once, but holds the dump back in a
// buffer. So names come from the map where it has them, and the dump adds lines and code later.
#pragma once

#include "base/warnings.h"
#include "symbols/jit_dump.h"

#include <time.h>

typedef struct JitCode JitCode;

// The files need not exist yet. One last written before `not_before` is another process's.
JitCode *jit_code_new(int pid, time_t not_before);
void jit_code_free(JitCode *code);

// The process id in the name of a jitdump file, or 0 for any other path.
int jit_dump_path_pid(const char *path);

// The process has mapped this jitdump file, which is how a runtime says where that is.
void jit_code_set_dump_path(JitCode *code, const char *path);

// Reads what was appended to the files since the last call.
void jit_code_refresh(JitCode *code, Warnings *warnings);

// The code that is at the address now, or NULL. A symbol lives as long as the JitCode.
const Symbol *jit_code_find(const JitCode *code, uint64_t address);

// Adds every Symbol so far.
void jit_code_add_symbols(const JitCode *code, GPtrArray *symbols);

// It is empty if the runtime writes none.
JitDump *jit_code_dump(const JitCode *code);
