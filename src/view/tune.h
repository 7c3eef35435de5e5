// The results of `tune` and `tune ablate` for a terminal, for scripts and as a page.
#pragma once

#include "tune/ablation.h"
#include "tune/tuning.h"
#include "view/text/colour.h"

#include <jansson.h>

void tuning_text(GString *out, const SearchStatus *status, const Tuning *tuning,
                 const Palette *colour);
void ablation_text(GString *out, const SearchStatus *status, const Ablation *ablation,
                   const Palette *colour);

json_t *space_json(const FlagSpace *space);
json_t *tuning_json(const SearchStatus *status, const Tuning *tuning);
json_t *ablation_json(const SearchStatus *status, const Ablation *ablation);

GString *ablation_page_new(const SearchStatus *status, const Ablation *ablation);

// One line: the phase, the time and the best so far.
char *search_progress_text(const SearchStatus *status);

// For the two texts: a setting's flags or "the base", and the closing part with the rejected flags
// and what the search took. The caller frees the first.
char *setting_name(const Setting *setting);
void search_summary_text(GString *out, const SearchStatus *status, const Palette *colour);
