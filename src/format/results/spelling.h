// Numbers and dates as people and spreadsheets write them. Some can be read in two ways, so each
// parser takes the way to try, and a caller can find the one that fits a whole column.
#pragma once

#include "format/results/file.h"

enum { TYPOGRAPHIC_APOSTROPHE = 0x2019 }; // Swiss locales part the thousands with it

// The words between spaces and tabs, to be freed with g_strfreev().
char **spelling_words(const char *line);

// Whether the text is one or more digits, and nothing else.
bool spelling_is_digits(const char *text);

// Whether all of the text is a finite number as C writes one in decimal.
bool spelling_c_number(const char *text, double *value);

// `decimal_mark` is '.' or ','. The other one, a space or an apostrophe may part the thousands.
bool spelling_number(const char *text, char decimal_mark, double *value);

// A form of the name that is the same for all ways to type it: in any letter case, with more spaces
// or with a last full stop.
// The caller frees it.
char *spelling_plain_name(const char *name);

// ISO 8601, git's formats, 1/2/2024, 2 Jan 2024, seconds or milliseconds since 1970, and the day
// numbers of spreadsheets. A time with no zone is in UTC. Only slashes and dashes need `order`.
bool spelling_date(const char *text, DateOrder order, int64_t *date_s);

// For a date that a program wrote: 0 if it is NULL or cannot be read.
int64_t spelling_optional_date(const char *text);
