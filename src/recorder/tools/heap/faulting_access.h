// Describes the access that has just crashed the program. Each architecture implements this in its
// own folder.
#pragma once

#include "recorder/core/thread.h"

// Returns the size of the access, or 1 if that is not known.
unsigned heap_describe_faulting_access(const Thread *thread, bool *writes);
