// What the texts of `tune` and `tune ablate` both say about their search.
#pragma once

#include "tune/tuning.h"
#include "view/common/palette.h"

// A setting's flags, or "the base". The caller frees it.
char *setting_name(const Setting *setting);

// One line: the phase, the time and the best so far. The caller frees it.
char *search_progress_text(const SearchStatus *status);

// The closing part: the rejected flags, and what the search took.
void search_summary_text(GString *out, const SearchStatus *status, const Palette *colour);
