// The trials of an unfinished search, as JSON lines. To resume, the search simply starts again, and
// is answered from here until it asks for something new. One that is steered by the clock does not
// repeat itself, and is given the earlier settings instead.
//
//     {"schema": 1, "base": DIGEST}
//     {"binary": DIGEST, "verdict": ..., "reason": ..., "cost": ..., "code_bytes": ..., ...}
//     {"flags": TEXT, "binary": DIGEST, "spent_s": ..., "choices": [[KNOB, VALUE], ...]}
#pragma once

#include "tune/candidate.h"

typedef struct Journal Journal;

// Takes a lock, so that only one search uses the file.
Journal *journal_open(const char *path, GError **error);
void journal_free(Journal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Journal, journal_free)

bool journal_is_empty(const Journal *journal);
bool journal_forget(Journal *journal, GError **error);

// The trials from before an interruption.
typedef struct {
    GHashTable *trials;  // from the text of the flags to the Candidate
    GPtrArray *settings; // of those trials, in order, if they still mean the same flags
    double spent_s;      // by the last of them
    bool was_stale;      // the file had trials of another base or version, which were dropped
} JournalContents;

void journal_contents_clear(JournalContents *contents);

// Reads the file as far as it is intact, or starts it afresh if it was for another base. Its
// candidates are added to `candidates`.
bool journal_start(Journal *journal, const char *base_digest, FlagSpace *space,
                   GHashTable *candidates, JournalContents *contents, GError **error);

bool journal_add_candidate(Journal *journal, const Candidate *candidate, GError **error);
bool journal_add_trial(Journal *journal, const Setting *setting, const Candidate *candidate,
                       double spent_s, GError **error);
