// One function, annotated: its instructions and its source lines, each with its costs.
#pragma once

#include "analysis/listing_rows.h"
#include "analysis/selection.h"
#include "isa/disassembler.h"

typedef struct {
    uint32_t function;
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

// The selection's threads apply, and its functions do not.
Listing *listing_new(Profile *profile, const Selection *selection, uint32_t function, Syntax syntax,
                     GError **error);

void listing_free(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)
