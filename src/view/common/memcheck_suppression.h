// Writes the suppression for a report, so that both misscope and Valgrind take it. Where the two,
// or two releases of Valgrind, name a frame differently, the pattern covers each of the names.
#pragma once

#include "view/common/memcheck_report.h"

#define MEMCHECK_SUPPRESSION_NAME "insert_a_suppression_name_here"

typedef struct {
    // Each needs an entry of its own. There are several for a string routine, in which Valgrind
    // sees accesses of several sizes.
    GPtrArray *kinds;
    const char *detail; // the report's
    GPtrArray *frames;  // such as "fun:main"; none if the report has no stack
} MemcheckSuppression;

MemcheckSuppression memcheck_suppression_new(const MemcheckReport *report,
                                             const MemcheckStackStyle *style);
void memcheck_suppression_clear(MemcheckSuppression *suppression);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MemcheckSuppression, memcheck_suppression_clear)

// Appends its entries as a suppression file has them.
void memcheck_suppression_text(GString *out, const MemcheckSuppression *suppression);
