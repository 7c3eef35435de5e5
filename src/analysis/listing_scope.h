// Which instructions a listing has, and which of its lines each is charged to.
//
// An instruction has a line in each function that it was inlined through. A listing shows the
// innermost of those that is the user's (users_code.h), or else that of the listed function. What
// lies further in is an inlined call of that line, into which another listing can step.
#pragma once

#include "profile/profile.h"

// The first step names the listed function, which may be an inlined one with all its copies. Each
// further step goes into an inlined call that the listing before it has at this file and line.
typedef struct {
    uint32_t function;
    uint32_t file, line;
} ListingStep;

typedef struct {
    uint32_t location;     // that it is charged to
    uint32_t inlined;      // that line's function, unless it is the listed one
    uint32_t inlined_call; // the function that it belongs to within that line, or 0
} ListingPlace;

// Whether the listing has the instruction. The profile's locations must be loaded.
bool listing_place(const Profile *profile, const ListingStep *steps, uint32_t step_count,
                   const ProfileInstruction *instruction, ListingPlace *place);
