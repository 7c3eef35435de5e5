// Chooses the functions to annotate. Both lists are of uint32_t, the most costly first.
#pragma once

#include "analysis/selection.h"

// The functions that people would mean by this name. The name may lack its parameters,
// template arguments or namespaces. The inlined copies of a function count as one more
// function. An error, with suggestions, if there is none.
GArray *functions_named(Profile *profile, const Selection *selection, const char *name,
                        GError **error);

// The hottest function, and any others with this share of the first event. Empty if none has any.
GArray *functions_hottest(Profile *profile, const Selection *selection, double min_percent,
                          GError **error);
