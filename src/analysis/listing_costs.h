// The first step of making a listing: what the profile knows about each instruction of a function.
#pragma once

#include "analysis/listing_rows.h"
#include "analysis/selection.h"

// A ListingRow for each of the profile's instructions in the function, by address, with no text
// yet.
GArray *listing_costs_gather(ListingStore *store, Profile *profile, const Selection *selection,
                             uint32_t function, GError **error);
