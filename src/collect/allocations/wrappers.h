// Decides which functions only allocate on behalf of their callers. People cannot act on "operator
// new allocates most", so a block is charged to the innermost line that is in none of these:
//
// - the libraries of C, C++ and Rust, and what is inlined from system headers;
// - the functions that the user names, and well-known wrappers such as xmalloc;
// - a function whose name speaks of allocating, if it is called from several lines.
#pragma once

#include "profile/profile.h"

typedef struct {
    char *const *named; // patterns with * and ?, which end with NULL; or NULL
    bool only_named;
} WrapperRules;

typedef struct Wrappers Wrappers;

// The profile has all of its functions and locations. It and the rules must outlive the result.
Wrappers *wrappers_new(const Profile *profile, WrapperRules rules);
void wrappers_free(Wrappers *wrappers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Wrappers, wrappers_free)

// A stack is a list of instructions, innermost first. All must be noted before any is charged.
void wrappers_note_stack(Wrappers *wrappers, const uint32_t *stack, size_t count);

typedef struct {
    size_t frame;      // an index of the stack
    uint32_t location; // that instruction's, or one that it is inlined at
} ChargedLine;

ChargedLine wrappers_charge(Wrappers *wrappers, const uint32_t *stack, size_t count);

// The names of the program's own functions that were passed over, with commas; or NULL.
char *wrappers_passed_over(const Wrappers *wrappers);
