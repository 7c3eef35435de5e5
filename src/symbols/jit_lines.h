// The lines and inlined functions of one piece of JIT code, from its record in a jitdump file.
#pragma once

#include "base/cursor.h"
#include "symbols/debug_info.h"
#include "symbols/jit_dump_format.h"

// The text of all the pieces of one dump.
typedef struct JitTexts JitTexts;
JitTexts *jit_texts_new(void);
void jit_texts_free(JitTexts *texts);

typedef struct {
    JitRecordKind kind;
    ByteCursor body;     // after the code's address
    uint64_t origin;     // the address that the record's rows give to the code's first byte
    uint64_t start, end; // of the code
    const char *script;  // the function's own file, if its name says; else NULL
} JitLinesRecord;

// What is damaged is left out. `texts` must outlive the result, but the record need not.
DebugInfo *jit_lines_new(const JitLinesRecord *record, JitTexts *texts);
