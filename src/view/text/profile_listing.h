// The listing of `annotate`. Its shares are of the function's own costs.
#pragma once

#include "analysis/listing.h"
#include "view/common/profile_view.h"
#include "view/text/grid.h"

typedef struct {
    bool hides_source, hides_code;
    bool is_full; // else the cold parts of a long listing are left out
} ListingStyle;

void profile_text_listing(const ProfileView *view, const Listing *listing,
                          const ListingStyle *style);

// What a line of a listing's text stands for.
typedef struct {
    const ListingRow *row;
    const ListingTarget *target; // on a line under the row, where it went or what it called
    const ListingInlinedCall *inlined_call; // or what was inlined into it
    bool is_under_row;
} ListingLine;

// Adds a line of titles, and the listing's code or source. `lines` is NULL, or gets a ListingLine
// for each line after the titles.
void profile_text_listing_body(const ProfileView *view, const Listing *listing,
                               const ListingStyle *style, Grid *grid, GArray *lines);

// "taken 50.8%, missed 47.7% of 412,789", or what a call cost, or "".
char *profile_text_rates(const ProfileView *view, const ListingRow *row);

// "→ f: 12 calls" or "→ 1177 (a.c:19): 12.6% of jumps".
char *profile_text_target(const ProfileView *view, const Listing *listing, const ListingRow *row,
                          const ListingTarget *target);

// "↳ f (inlined): 12.5%", of the listing's own cost.
char *profile_text_inlined_call(const ProfileView *view, const Listing *listing,
                                const ListingInlinedCall *call);

// "Inlined into f (75.0%), g (25.0%)", or NULL if the listed function is not inlined.
char *profile_text_hosts(const ProfileView *view, const Listing *listing);
