// GCC gives some instructions no line, such as a switch's test of its range. The line table cannot
// say that, so they get the line of whatever lies before them. Where that was inlined from a system
// header, the user's own function seems to have code in the header. Such a *stray* instruction is
// better put on the line of the code that leads to it.
#pragma once

#include "isa/disassembler.h"
#include "symbols/debug_info.h"
#include "symbols/symbol.h"

// `scope` is the innermost one at the line's address, or NULL.
bool line_is_stray(SourceLine line, const SourceScope *scope);

// How control reaches each instruction of one function.
typedef struct LeadIns LeadIns;

// `code` is the whole of the symbol's.
LeadIns *lead_ins_new(const Symbol *symbol, const uint8_t *code, Disassembler *disassemble);
void lead_ins_free(LeadIns *lead_ins);

// The line, within the same scope, that leads to the stray instruction at this address. Its file is
// NULL if none is found.
SourceLine lead_ins_line(const LeadIns *lead_ins, DebugInfo *info, uint64_t address);
