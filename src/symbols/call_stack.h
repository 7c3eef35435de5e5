// A call stack as addresses in files. Naming its frames may read DWARF, so that waits until they
// are asked for.
#pragma once

#include "symbols/code_file.h"

typedef struct {
    CodeFile *file;   // NULL if the code is in no file; the address is then the program's
    uint64_t address; // within an instruction
} CodePoint;

typedef struct {
    CodePoint point;
    char *name;              // as people know it
    const char *linker_name; // or NULL
    const char *source_name; // of an inlined function, as in SourceScope
    SourceLine source;
    bool is_inlined; // into the next frame
    bool is_given;   // named by CallStack.function
} StackFrame;

typedef struct {
    const char *function; // the linker's name for the first point's function; or NULL to look it up
    GArray *frames;       // NULL until call_stack_frames()
    guint shown_count;    // of those
    guint count;
    CodePoint points[]; // innermost first
} CallStack;

// The files and the name must outlive it.
CallStack *call_stack_new(const char *function, const CodePoint *points, guint count);
void call_stack_free(CallStack *stack);

// Of the first `count` points only.
guint call_stack_hash(const CallStack *stack, guint count);
bool call_stack_equal(const CallStack *left, const CallStack *right, guint count);

// StackFrames, innermost first, with inlined calls. Those from `shown_count` on only led up to
// main().
const GArray *call_stack_frames(CallStack *stack);
