// The results of `tune` as text.
#pragma once

#include "tune/tuning.h"
#include "view/common/palette.h"

// A line for each knob.
void space_text(GString *out, const FlagSpace *space);

void tuning_text(GString *out, const SearchStatus *status, const Tuning *tuning,
                 const Palette *colour);
