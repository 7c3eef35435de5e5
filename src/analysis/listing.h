// One function, annotated: its instructions and its source lines, each with its costs.
#pragma once

#include "analysis/listing_rows.h"
#include "analysis/listing_scope.h"
#include "analysis/selection.h"
#include "isa/disassembler.h"

// A compiled function that the listed one was inlined into.
typedef struct {
    uint32_t function;
    uint64_t cost; // of the listed code in it, in the first event
} ListingHost;

typedef struct {
    uint32_t function;
    GArray *hosts; // ListingHost, the most costly first; empty unless the function is inlined
    uint32_t event_count;
    uint64_t *totals; // the function's own costs, which each list of rows adds up to
    // ListingRow: instructions by address, with a source row wherever the line changes. That row
    // repeats the costs of the instructions under it. Empty if the profile knows only lines.
    GArray *code;
    // ListingRow: each line once with its whole cost, and a few lines around, file by file. Cost
    // with no known line is on line 0.
    GArray *source;
    GPtrArray *notes; // sentences to show, such as that a source file has changed

    ListingStore *store;
} Listing;

// The selection's threads apply, and its functions do not. An inlined function is listed with all
// its copies.
Listing *listing_new(Profile *profile, const Selection *selection, uint32_t function, Syntax syntax,
                     GError **error);

// The listing of the last step's function, as far as it is reached through these steps.
Listing *listing_new_within(Profile *profile, const Selection *selection, const ListingStep *steps,
                            uint32_t step_count, Syntax syntax, GError **error);

void listing_free(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)
