// Which of a profile's functions people mean by a name that they type.
#pragma once

#include "profile/profile.h"

// Whether this is the symbol's name, perhaps short of its parameters or a suffix such as ".cold".
bool symbol_is_named(const char *symbol, const char *name);

// Sets `marked`, by function, for those that fit the strictest reading of the name that any fits.
// It may lack its parameters, template arguments and scopes, have wildcards, or end in a mark
// (profile/shown_names.h). Only the `allowed` ones count, unless that is NULL. False if none fits.
bool mark_named_functions(const Profile *profile, const bool *allowed, const char *name,
                          bool *marked);
