// Numbers as people type them in a file or an option: from 0 up, with a decimal point or comma, and
// with a unit in any letter case. An error says what was expected, and the caller adds where.
#pragma once

#include <glib.h>
#include <stdbool.h>

// "0.5%" gives 0.005. Only 0 may go without the sign.
bool typed_number_share(const char *text, double *share, GError **error);

// "90s", "10 min" or "2h"; seconds if there is no unit.
bool typed_number_duration(const char *text, double *seconds, GError **error);

// Whether the text is a whole number with no unit.
bool typed_number_whole(const char *text, double *number);
