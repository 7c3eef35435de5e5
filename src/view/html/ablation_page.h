// The page of `tune ablate --html`.
#pragma once

#include "tune/ablation.h"

GString *ablation_page_new(const SearchStatus *status, const Ablation *ablation);
