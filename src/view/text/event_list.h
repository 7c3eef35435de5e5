// The table of `list`.
#pragma once

#include "collect/pmu/catalogue.h"
#include "view/common/palette.h"

// `entries` is of CatalogueEntry.
void event_list_table(GString *out, const GArray *entries, const Palette *colour);
