// The instructions of a listing: the function's code, merged with what was measured in it.
#pragma once

#include "analysis/listing_rows.h"
#include "isa/disassembler.h"

// The rows of Listing.code. `measured` is from listing_costs_gather(), and loses its targets to
// them. Sentences on what is missing are added to `notes`.
GArray *listing_code_new(ListingStore *store, Profile *profile, bool is_inlined, GArray *measured,
                         Syntax syntax, GPtrArray *notes, GError **error);
