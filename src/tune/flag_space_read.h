// Adds knobs to a space from their text. No shell reads it, so quotes stay in the flag. They only
// keep the spaces, braces and # within them from meaning anything.
#pragma once

#include "tune/flag_space.h"

// A knob that the space already has is not added again.
bool flag_space_add(FlagSpace *space, const char *knob, GError **error);

// A knob on each line, with comments. Errors name the line.
bool flag_space_add_lines(FlagSpace *space, const char *text, GError **error);
bool flag_space_add_file(FlagSpace *space, const char *path, GError **error);
