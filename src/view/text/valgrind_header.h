// The lines that come before the costs in a file of Cachegrind's or Callgrind's.
#pragma once

#include "measure/valgrind.h"

// Appends the header of one dump. A file of Callgrind's may hold several, and `text` is not empty
// for those after the first.
void valgrind_header(GString *text, ValgrindTool tool, const ValgrindMachine *machine,
                     const ProgramInfo *program, const CostDump *dump);
