// Valgrind's patterns, in which * stands for any text and ? for any character.
#pragma once

#include <stdbool.h>

// Whether the text fits any of the patterns, which are separated by commas.
bool wildcards_match(const char *patterns, const char *text);
