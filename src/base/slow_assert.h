// An assertion that would cost too much in an inner loop. It is checked only in the build with
// sanitizers, in which the unit tests run. Other builds compile its condition but never evaluate
// it.
#pragma once

#include <glib.h>

#ifdef MISSCOPE_SLOW_ASSERTS
#define slow_assert(condition) g_assert(condition)
#else
#define slow_assert(condition) ((void)sizeof(!(condition)))
#endif
