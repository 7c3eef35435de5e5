// The output of `list --json`.
#pragma once

#include "collect/pmu/catalogue.h"

// `entries` is of CatalogueEntry.
void event_list_json(GString *out, const GArray *entries);
