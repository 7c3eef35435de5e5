// The source lines of a listing, each with the costs of all its instructions.
#pragma once

#include "analysis/listing_rows.h"

// The rows of Listing.source. `measured` is from listing_costs_gather(). Sentences on what is
// missing or has changed are added to `notes`.
GArray *listing_source_new(ListingStore *store, const Profile *profile, uint32_t function,
                           const GArray *measured, GPtrArray *notes);
