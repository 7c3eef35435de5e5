// The results of `tune ablate` as text.
#pragma once

#include "tune/ablation.h"
#include "view/common/palette.h"

void ablation_text(GString *out, const SearchStatus *status, const Ablation *ablation,
                   const Palette *colour);
