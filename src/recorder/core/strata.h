// Divides a run's progress into the strata of its sample (trace/mode.h). They depend only on the
// plan, so all threads and all runs have the same.
#pragma once

#include "recorder/core/mode_state.h"

// `stratum` is all zeros or one that does not lie beyond `progress`. It is moved on to there.
ThreadMode strata_mode_at(const SamplePlan *plan, Stratum *stratum, uint64_t progress);
