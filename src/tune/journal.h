// The trials of an unfinished search, as JSON lines. To resume, the search simply starts again, and
// is answered from here until it asks for something new. One that is steered by the clock does not
// repeat itself, and takes up `settings` instead.
//
//     {"schema": 1, "base": DIGEST}
//     {"binary": DIGEST, "verdict": ..., "reason": ..., "cost": ..., "code_bytes": ..., ...}
//     {"flags": TEXT, "binary": DIGEST, "spent_s": ..., "choices": [[KNOB, VALUE], ...]}
#pragma once

#include "tune/outcome.h"

typedef struct {
    char *path;
    int file;
    GHashTable *trials;  // the flags' text -> Outcome, as read
    GPtrArray *settings; // of those, in order, if they still mean the same flags
    double spent_s;      // by the last of those
    bool was_stale;      // it had trials of another base or version
} Journal;

// Takes a lock, so that only one search uses the file.
Journal *journal_open(const char *path, GError **error);
void journal_free(Journal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Journal, journal_free)

// Reads it as far as it is intact, or starts it afresh if it was for another base.
bool journal_start(Journal *journal, const char *base_digest, FlagSpace *space,
                   GHashTable *outcomes, GError **error);

bool journal_add_outcome(Journal *journal, const Outcome *outcome, GError **error);
bool journal_add_trial(Journal *journal, const Setting *setting, const Outcome *outcome,
                       double spent_s, GError **error);
