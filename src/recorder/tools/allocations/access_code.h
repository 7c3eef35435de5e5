// Adds the counting of access_map.h to translated code. Each architecture implements this.
#pragma once

#include "recorder/tool.h"

// Ends the run if this processor will not do.
void access_code_init(void);

// For Tool.instrument.
void access_code_emit(struct Builder *builder, const struct Instruction *instruction,
                      const struct Instruction *end);
