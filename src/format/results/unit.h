// The units of results, as people and tools spell them: "ms", "msec/op", "KiB", "Mbps", "kops/s".
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Two values can be compared if their units have the same dimension. A value times its unit's
// `scale` is the same number in every unit of that dimension.
typedef struct {
    const char *dimension; // equal dimensions are one pointer
    double scale;
} ResultUnit;

// A unit that is not known is a dimension of its own, in any letter case. NULL means "".
ResultUnit unit_named(const char *spelling);

bool unit_is_known(const char *spelling);
bool unit_is_time(const char *spelling);
bool unit_is_rate(const char *spelling); // of anything, per any unit of time

// Between units of one dimension. It leaves no rounding error behind: 0.95 s are exactly 950 ms.
double unit_convert(double value, ResultUnit from, ResultUnit to);

// The unit of time or size at the end of a name such as "time (ms)", "rss_kb" or "MB/op", or NULL.
// `stem_length` is then that of the name before it and its punctuation. The caller frees it.
char *unit_ending_name(const char *name, size_t *stem_length);
