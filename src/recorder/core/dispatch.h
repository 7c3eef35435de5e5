// The loop that each thread runs: translated code, then whatever made it exit.
#pragma once

#include "recorder/core/thread.h"

_Noreturn void dispatch(Thread *thread);
