// A series of `bench` can end while its benchmark lives on: the model gets a new revision, the
// metrics change, or the benchmark has values only for its parts. If the last point of such a
// series is a failure, the benchmark must not count as failing for ever.
#pragma once

#include "history/points.h"

// A table of the newest commit at which `bench` saw each benchmark succeed on each machine.
GHashTable *later_successes_new(void);
void later_successes_add(GHashTable *successes, const SeriesKey *key, const Point *success);

// Whether the benchmark, or a part of it, has succeeded at a commit after this failure's.
bool later_successes_clear_failure(GHashTable *successes, const SeriesKey *key,
                                   const Point *failure);
