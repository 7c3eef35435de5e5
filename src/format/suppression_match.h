// Whether a suppression applies to a call stack. Files that were written for Valgrind name frames
// as it saw them, so a frame answers to each name that it may have had there.
#pragma once

#include "format/suppressions.h"
#include "symbols/call_stack.h"

// Whether the stack starts with frames that fit the patterns. The kind of error is not looked at.
bool suppression_fits_stack(const Suppression *suppression, CallStack *stack);
