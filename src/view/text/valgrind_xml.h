// The elements of Valgrind's XML, in its protocol 4. Protocol 5 only adds the errors about file
// descriptors. Each element is on lines of its own, as in Valgrind, since some readers go by lines.
//
//     head   (error | message | fatal signal)*   finished   error*   error counts   tail
#pragma once

#include "view/common/memcheck_suppression.h"

typedef struct {
    const ProgramInfo *process;
    unsigned protocol;
    const char *preamble;  // lines
    char *const *options;  // with the name of the command first, and NULL last
    char *const *bindings; // NAME=VALUE for each variable in the file's name
    const char *comment;   // or NULL. It may hold elements, and is escaped if it is not well formed
} XmlHead;

// `time` is how long the run has taken, in any form.
void xml_head(GString *out, const XmlHead *head, const char *time);
void xml_finished(GString *out, const char *time);

// `suppression` and the message's stack may be NULL.
void xml_error(GString *out, const MemcheckReport *report, unsigned unique,
               const MemcheckSuppression *suppression, const MemcheckStackStyle *style);
void xml_message(GString *out, unsigned thread, const char *text, CallStack *stack,
                 const MemcheckStackStyle *style);
void xml_fatal_signal(GString *out, const HeapCrash *crash, const MemcheckStackStyle *style);

typedef struct {
    unsigned unique;
    uint64_t count;
} XmlErrorCount;

void xml_error_counts(GString *out, const GArray *counts);
// `uses` holds SuppressionUses, or is NULL.
void xml_tail(GString *out, const GArray *uses);
