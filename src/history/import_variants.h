// Keeps benchmarks of one name apart, whether their files are imported together or one by one.
//
// A reader gives a result a *variant* (format/results/file.h), such as its executable. A variant
// that merely changes from one commit to the next continues its series. But where a commit has two,
// the newcomer is renamed to "NAME (VARIANT)", and keeps that name from then on.
#pragma once

#include "history/series.h"

// Renames results, which have their commits and machines, and turns their variants into
// configurations that history_is_imported() knows. New text goes into `texts`. `stored` is from
// history_series().
bool history_tell_variants_apart(History *history, const GArray *stored, GArray *results,
                                 GStringChunk *texts, GError **error);
