// The search space for users who give none: a kept list from data/tune/, and for gcc also every
// optimisation flag that it reports.
#pragma once

#include "tune/flag_space.h"

// The first compiler that these commands (GStrv) name, else $CC, else cc. The caller frees it.
char *compiler_guess(const GPtrArray *commands);

// `words` are those of the base's build, whose flags decide what is already on. Flags that change
// the language's meaning are left out unless `unsafe`.
bool compiler_space_add(FlagSpace *space, const char *compiler, char *const *words, bool unsafe,
                        GError **error);
