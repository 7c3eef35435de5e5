// What is slow in a profile, why, and what to change. docs/internals/explain-rules.md has the
// rules.
//
// It works on any profile, and says what that one cannot show. The steps are:
//
//     profile -> spots (costs by instruction)
//         the user's code   -> flows (each function's loops) -> detectors -> suspects -> findings
//         everything else   -> call costs (by the user's line) -> bills (by cause) -> findings
//
// A new kind of finding in the user's code needs a detector, such as sharing.c, which blames
// instructions, and a call in find_suspects(). New advice about a library is a row in topics.c.
#pragma once

#include "analysis/explain/finding.h"
#include "analysis/explain/top_down.h"
#include "analysis/selection.h"

enum { EXPLAIN_DEFAULT_PERCENT = 5 };

typedef struct {
    GPtrArray *findings; // the largest share first
    char *basis;         // a sentence on what the shares are shares of
    char *summary;       // on the cycles as a whole; with no findings, it says so
    TopDown *top_down;   // or NULL
    GPtrArray *unknowns; // sentences on what this profile cannot show
    const struct Verification *verification; // NULL unless the caller sets it
} Explanation;

// Only the selection's threads and functions are looked at. Shares are of the whole profile.
Explanation *explain_profile(Profile *profile, const Selection *selection, double min_percent,
                             GError **error);

void explanation_free(Explanation *explanation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Explanation, explanation_free)
