// The checks of the program's accesses, which accesses.h describes. Each architecture implements
// these in its own folder.
#pragma once

#include "recorder/tool.h"

// Ends the run if this processor cannot run the checks.
void heap_checks_init(void);

// As Tool.instrument and Tool.absorb_fault.
void heap_checks_emit(struct Builder *builder, const struct Instruction *instruction,
                      const struct Instruction *end);
bool heap_checks_absorb_fault(Thread *thread, const siginfo_t *info, ucontext_t *interrupted);
