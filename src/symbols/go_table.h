// Functions, lines and inlined calls from a Go program's own tables (go_module.h).
#pragma once

#include "symbols/debug_info.h"

// Takes over a loaded image (loaded_image.h). NULL if that has no tables that can be read.
DebugInfo *go_table_new(GArray *image);
