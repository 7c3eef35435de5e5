// Checks the lanes of a masked access or a gather, from the registers as xsave has laid them out.
#pragma once

#include "recorder/arch/x86_64/instruction.h"
#include "recorder/core/thread.h"

// Checks the live lanes. The thread's vector state has been saved.
void heap_check_lanes(Thread *thread, const Access *access, GuestAddress base);
