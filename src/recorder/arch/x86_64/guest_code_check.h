// x86 needs no flush after code is written, so the recorder hears nothing of it. Therefore a block
// from memory that can change compares its guest code with what was translated, on every entry, and
// leaves with EXIT_STALE if they differ. To write-protect such pages would cost less, but would
// make read() into them fail, and would thrash where code and data share a page.
#pragma once

#include "recorder/arch/x86_64/builder.h"
#include "recorder/core/guest_code.h"

// This comes first in the block.
void guest_code_check_emit(Builder *builder, const GuestCode *guest);

// A program that checks alignment, as the JVM does for a moment, makes such a comparison fault.
// This does the one at the interrupted instruction, and steps over it.
void guest_code_check_emulate(ucontext_t *interrupted);
