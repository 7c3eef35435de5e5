// Environment variables that name some of a list of switches, with commas between them, or `all`.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// Adds a bit to `set` for each name in the variable, by its index in `names`, which ends with NULL.
// `noun` says what the names are, for the error about an unknown one.
bool switches_read(const char *variable, const char *noun, const char *const *names, uint32_t *set,
                   GError **error);
