// The number of CPUs that a deterministic run shows to the program, as a user types it.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

bool cpu_count_parse(const char *text, uint32_t *count, GError **error);
