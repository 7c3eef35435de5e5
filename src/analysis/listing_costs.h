// The first step of making a listing: what the profile knows about each instruction of a function.
#pragma once

#include "analysis/listing_rows.h"
#include "analysis/listing_scope.h"
#include "analysis/selection.h"

// A ListingRow for each of the profile's instructions in the compiled functions that hold the
// listed one, by function and address, with no text yet.
GArray *listing_costs_gather(ListingStore *store, Profile *profile, const Selection *selection,
                             const ListingStep *steps, uint32_t step_count, GError **error);
