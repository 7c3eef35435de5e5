// The rows of a listing (listing.h), and the store that owns what they point to.
#pragma once

#include "analysis/source_text.h"
#include "trace/branch.h"

typedef enum {
    LISTING_SOURCE,
    LISTING_INSTRUCTION,
    LISTING_GAP, // code or lines that are left out
} ListingKind;

// Where a branch went, or what a line called.
typedef struct {
    uint32_t function;
    uint64_t address; // 0 if not known
    int row;          // in `code` for a jump within the function, else -1
    uint64_t count;   // 0 if not known
    uint64_t cost;    // of a call, with all below it, in the first event
} ListingTarget;

// A function that was inlined into a line, with its part of that line's costs.
typedef struct {
    uint32_t function;
    uint64_t *costs;
} ListingInlinedCall;

typedef struct {
    ListingKind kind;
    uint64_t *costs;     // one for each selected event
    uint32_t file, line; // that it is charged to (listing_scope.h)
    uint32_t inlined;    // the function that the line is from, if it is not the listed one; else 0
    // In `code`: the function within that line that the instructions are from, or 0.
    uint32_t inlined_call;
    // In `source`: ListingInlinedCall, the most costly first, none without a cost; or NULL.
    GArray *inlined_calls;
    // The compiled function that holds an instruction. A gap has the one whose code follows, if
    // an inlined function is listed.
    uint32_t host;
    // Of a source line: its text, or NULL if that is missing. Untrusted, and may hold tabs.
    const char *text;
    // ListingTarget, the most frequent first, or NULL. A direct jump or call has one even if it was
    // never taken. A line of `source` has those that it calls.
    GArray *targets;

    // Of an instruction. The texts are "" if the profile has no code for it.
    uint64_t address;
    uint32_t location; // the innermost
    bool is_outside;   // of the listed inlined function; no finished listing has such a row
    const char *mnemonic, *operands;
    BranchKind branch;
    bool is_jump_target;
    // Over all threads. The rates are `taken` and `missed` out of `executed`.
    bool knows_executed, knows_taken, knows_missed;
    uint64_t executed, taken, missed;
} ListingRow;

// An empty array of ListingRow, which owns the rows' targets and inlined calls.
GArray *listing_rows_new(void);

static inline ListingRow *listing_row(const GArray *rows, guint index) {
    return &g_array_index(rows, ListingRow, index);
}

// Adds to the row's target with this function and address, which is made if need be.
void listing_row_add_target(ListingRow *row, ListingTarget target);

typedef struct ListingStore ListingStore;

ListingStore *listing_store_new(Profile *profile, uint32_t event_count);
void listing_store_free(ListingStore *store);

// Costs of 0, and a row with such. They, and the texts below, live as long as the store.
uint64_t *listing_store_blank_costs(ListingStore *store);
ListingRow listing_store_blank_row(ListingStore *store, ListingKind kind);
const char *listing_store_keep_text(ListingStore *store, const char *text);
const SourceText *listing_store_source(ListingStore *store, uint32_t file);

// Adds each event's cost to its sum.
void listing_store_add_costs(const ListingStore *store, uint64_t *sums, const uint64_t *costs);

// Whether any event has a cost.
bool listing_store_has_costs(const ListingStore *store, const uint64_t *costs);
