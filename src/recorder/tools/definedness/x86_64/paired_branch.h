// A compiler may test the two halves of `is_set && value > 0` in either order, if both are cheap. A
// correct program then branches on an undefined value, but gets to the same place either way:
//
//         cmp value, 0
//         jle skip          undefined, but it does not matter if ...
//         test is_set, 1
//         jz skip           ... this is defined, and taken
//
// So where one way from a branch is only a few instructions on registers, and a second branch that
// may lead to the other way, the first is no error when the second would.
#pragma once

#include "recorder/tools/definedness/x86_64/step.h"

// For a RULE_BRANCH: adds the second test to its step, if it has one. The caller holds the
// recorder's lock.
void paired_branch_plan(const Instruction *branch, Step *step);
