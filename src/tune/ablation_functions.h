// Finds in which functions an ablation's effects arise. A compiler's clones of a function, such as
// f.cold and f.constprop.0, count as the original.
#pragma once

#include "tune/ablation.h"

// Fills in the effects' parts, and the opportunities. The candidates must have counts by function.
void ablation_attribute(Ablation *ablation, const TrialLog *log);
