// What changed between two profiles, which may be of different builds and in different formats.
#pragma once

#include "analysis/rows.h"

typedef struct {
    Profile *profile;
    const Selection *selection; // its first event is compared
} DiffSide;

// Text belongs to the profiles: to the new one where both have the row. NULL if not known.
typedef struct {
    const char *symbol, *dso, *file, *command;
    const char *text; // of the line, by line
    uint32_t old_line, new_line;
    uint64_t old, new;
    bool in_old, in_new; // whether it ran there at all, even at no cost in this event
} DiffRow;

// Makes both selections start with an event that both profiles have: the new one's default, or
// else the first such. Returns false if there is none.
bool diff_choose_common_event(const Profile *old, Selection *in_old, const Profile *new,
                              Selection *in_new);

// A sentence that warns of two simulations with different model revisions; or NULL. The caller
// frees it.
char *diff_model_caveat(const Profile *old, const Profile *new);

// Sentences on all that makes the two sides hard to compare, with that one among them.
GPtrArray *diff_caveats(DiffSide old, DiffSide new);

// DiffRow, the largest change first, with those that did not change last.
//
// The keys are symbol, inlined, line, file, dso and command. Functions are matched by name alone,
// so the executables may be named differently. Lines are matched by their text where both profiles
// hold it, so that an edit further up does not part them, and otherwise by number.
GArray *diff_profiles(DiffSide old, DiffSide new, SortKeys keys, GError **error);

// The sum of the rows.
DiffRow diff_total(const GArray *rows);

static inline uint64_t diff_row_change(const DiffRow *row) {
    return row->new > row->old ? row->new - row->old : row->old - row->new;
}
