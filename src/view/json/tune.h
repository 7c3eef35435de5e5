// The results of `tune`, `tune space` and `tune ablate` as JSON.
#pragma once

#include "tune/ablation.h"
#include "tune/tuning.h"

#include <jansson.h>

json_t *space_json(const FlagSpace *space);
json_t *tuning_json(const SearchStatus *status, const Tuning *tuning);
json_t *ablation_json(const SearchStatus *status, const Ablation *ablation);
