// What the handlers of blocking calls share, for threads that take turns (turns.h).
#pragma once

#include "recorder/tools/deterministic/turns.h"

// Make the call as it is. The first gives up the turn for it, and the second if it takes long.
SyscallHandler blocking_go_away, blocking_try_briefly;

// The result of a call that a signal has interrupted. `is_restartable` says whether SA_RESTART
// applies to it.
long blocking_interrupted(const Thread *thread, bool is_restartable);

// As turns_wait(), with the mask at this address in force meanwhile, unless that is 0.
WaitEnd blocking_wait_with_mask(Thread *thread, Wait *wait, GuestAddress mask);

// Whether the program has installed a seccomp filter. That must judge the program's own calls, so
// none may be replaced by another.
extern bool blocking_has_filter;
