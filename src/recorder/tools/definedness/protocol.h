// The settings of the check for uninitialised values. It runs beside the heap checker, with all of
// that tool's checks, and sends its errors through that tool.
#pragma once

#include <stdbool.h>

#define DEFINEDNESS_TOOL_NAME "definedness"

typedef struct {
    bool tracks_origins;
} DefinednessSettings;
