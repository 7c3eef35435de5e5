// The two forms of `list`, from CatalogueEntries. Each appends to `out`.
#pragma once

#include "collect/pmu/catalogue.h"
#include "view/text/colour.h"

void event_list_table(GString *out, const GArray *entries, const Palette *colour);
void event_list_json(GString *out, const GArray *entries);
