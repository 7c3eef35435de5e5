// One error or record of leaks in Memcheck's words, from which the log, the XML and a suppression
// are all written. A new kind of error needs a row in the table of memcheck_report.c, and a title.
#pragma once

#include "collect/heap/program.h"

typedef struct {
    const char *xml_name;    // in <kind>
    const char *suppression; // the tool and the kind; a size may follow
    bool has_address;        // a note says in which block that lies
} MemcheckKind;

// A further line, which may have a stack.
typedef struct {
    char *text;
    CallStack *stack;
} MemcheckNote;

enum { MEMCHECK_MAX_NOTES = 3 }; // an address, where its block was allocated, and an origin

// Its texts are printable.
typedef struct {
    const MemcheckKind *kind;
    char *title;
    CallStack *stack;
    MemcheckNote notes[MEMCHECK_MAX_NOTES];
    unsigned note_count;
    char *detail;            // the suppression's line before its frames, or NULL
    const HeapError *error;  // either this,
    const HeapHolding *leak; // or this
} MemcheckReport;

// Each points into its argument.
MemcheckReport memcheck_report_error(const HeapError *error);
MemcheckReport memcheck_report_leak(const LeakReport *search, guint index);
void memcheck_report_clear(MemcheckReport *report);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MemcheckReport, memcheck_report_clear)

// Appends a number of a search. A search for changes shows the change after it.
void memcheck_append_number(GString *out, uint64_t now, uint64_t before, HeapSearchScope scope);

// What Valgrind's options change about stacks. All zero is the default.
typedef struct {
    bool shows_below_main, keeps_mangled, skips_inlined;
    GPtrArray *path_cuts; // of --fullpath-after
} MemcheckStackStyle;

// The StackFrames to show. Their texts belong to the stack, and are not yet printable.
GArray *memcheck_frames(CallStack *stack, const MemcheckStackStyle *style);
