// A profile cut down to what comparing builds needs: each function's counts, by its name alone.
#pragma once

#include "profile/profile.h"

typedef struct {
    // Of its instructions without addresses and padding, so it stays when the code merely moves.
    uint64_t code_digest;
    double system_calls; // that its own instructions made; 0 unless instructions were counted
    uint64_t counts[];   // one for each event
} FunctionCounts;

// Name -> FunctionCounts. Functions of one name are added up.
GHashTable *function_counts_new(void);
GHashTable *function_counts_of(Profile *profile, GError **error);

// Makes the counts of all entries of a region those of one, rounded.
void function_counts_divide(GHashTable *table, size_t event_count, uint64_t entries);

typedef struct {
    const char *symbol; // the tables own it
    uint64_t old, new;
} FunctionChange;

// The functions whose count of this event differs, as FunctionChange, the largest change first.
GArray *function_counts_changes(GHashTable *old, GHashTable *new, size_t event);

// Whether the same functions ran on both sides, with the same code.
bool function_counts_same_code(GHashTable *old, GHashTable *new);
