// The search space for users who give none: a kept list from data/tune/, and for gcc also every
// optimisation flag that it reports.
#pragma once

#include "tune/flag_space.h"

// Adds the flags of a compiler. If that is NULL, it is the first that the templates in `build`
// name, else $CC, else cc. The flags that the base is built with decide what is already on. Flags
// that change the language's meaning are left out unless `unsafe`.
bool compiler_space_add(FlagSpace *space, const char *compiler, const GPtrArray *build,
                        char *const *base, bool unsafe, GError **error);
