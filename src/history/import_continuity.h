// Makes imported results continue the stored series where their files say too little to do so.
#pragma once

#include "history/series.h"

// Completes the keys of `results` from `stored`, which is from history_series(). Adds a sentence to
// `warnings` for a result that has a stored series' names and still cannot continue it.
void history_continue_series(const GArray *stored, GArray *results, bool is_machine_chosen,
                             GPtrArray *warnings);
