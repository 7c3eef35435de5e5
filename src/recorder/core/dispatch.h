// The dispatcher is the loop that each thread runs for all of its life: it delivers any signal,
// finds or translates the next block, runs translated code, and then does whatever that has left it
// to do.
#pragma once

#include "recorder/core/thread.h"

_Noreturn void dispatch(Thread *thread);
