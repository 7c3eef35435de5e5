// The short names (short_name.h) of functions that are shown together. Each keeps only the details
// that tell it from the others, so different full names never give the same short one. The result
// does not depend on the order in which names are added.
#pragma once

#include <glib.h>

typedef struct DistinctNames DistinctNames;

DistinctNames *distinct_names_new(void);
void distinct_names_free(DistinctNames *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DistinctNames, distinct_names_free)

// `full` must outlive the set. NULL, and a name that is there already, are ignored.
void distinct_names_add(DistinctNames *names, const char *full);

// The text lives as long as the set. A name that was not added is returned as it is. The first
// call after an addition works out all the names, so add them all first.
const char *distinct_names_get(DistinctNames *names, const char *full);
