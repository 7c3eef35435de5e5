// The results of `tune` and `tune ablate` for a terminal, for scripts and as a page.
#pragma once

#include "tune/ablation.h"
#include "tune/tuning.h"
#include "view/text/colour.h"

#include <jansson.h>

void tuning_text(GString *out, const Lab *lab, const Tuning *tuning, const Palette *colour);
void ablation_text(GString *out, const Lab *lab, const Ablation *ablation, const Palette *colour);

json_t *space_json(const FlagSpace *space);
json_t *tuning_json(const Lab *lab, const Tuning *tuning);
json_t *ablation_json(const Lab *lab, const Ablation *ablation);

GString *ablation_page_new(const Lab *lab, const Ablation *ablation);

// One line: the phase, the time and the best so far.
char *lab_progress_text(const Lab *lab);

// For the two texts: a setting's flags or "the base", and the closing part with the rejected flags
// and what the search took. The caller frees the first.
char *setting_name(const Setting *setting);
void lab_text(GString *out, const Lab *lab, const Palette *colour);
