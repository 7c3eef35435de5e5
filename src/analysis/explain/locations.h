// Which source lines a finding names. People cannot change a system header, so where there is a
// choice, it is their own line.
#pragma once

#include "analysis/explain/suspects.h"

// The location of the instruction with this id.
FindingLocation location_of_instruction(const Profile *profile, uint32_t id);

// False in a system header or library, and where there is no line.
bool location_is_users(const Profile *profile, FindingLocation location);

// "f (a.c:12)", or "f (libc.so.6)" without a line.
char *location_describe(const Profile *profile, FindingLocation location);

// Sets the suspect's lead, and the finding's lines and data.
void locate_finding(const Spots *spots, Suspect *suspect, Finding *finding);

// Sets the finding's caller, if it is in a library and the profile has call paths.
bool locate_caller(Profile *profile, Finding *finding, GError **error);
