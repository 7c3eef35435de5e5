// The top-down tree in a few lines, for every view that shows `explain`'s result.
#pragma once

#include "analysis/explain/top_down.h"

typedef struct {
    const char *label; // one word
    char *text;        // it can hold names from the program, so it is untrusted
} TopDownLine;

// Returns TopDownLines: the program, its costliest loops, and a note on unoptimised code.
GArray *top_down_lines(const Profile *profile, const TopDown *top_down);
