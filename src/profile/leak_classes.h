// The classes of leaked blocks, by the names that options, suppression files and JSON use.
#pragma once

#include "recorder/tools/heap/protocol.h"

#include <stdbool.h>

extern const char *const leak_class_names[LEAK_CLASS_COUNT];

// Reads "all", "none" or a list of those names with commas, as a bit for each HeldKind.
bool leak_classes_parse(const char *text, unsigned *classes);

#define LEAK_CLASSES_HELP "all, none, or some of definite,indirect,possible,reachable"
