// Reads the value of one of Valgrind's options into its field.
#pragma once

#include "cli/valgrind/option_table.h"

// Returns false if the value is not one that the option takes. Text is kept by its address.
bool option_value_store(ValgrindOptions *options, const ValgrindOption *option, const char *value);

// The index of the value among choices that are separated by |, or -1.
int option_choice_index(const char *choices, const char *value);
