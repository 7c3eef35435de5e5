#include "profile/shown_names.h"

#include "base/distinct_names.h"

const char *profile_short_symbol(const Profile *profile, const char *full) {
    // A live profile gains functions while it is shown.
    ProfileShortNames *known = profile->short_names;
    for (; known->function_count < profile->functions.count; known->function_count++)
        distinct_names_add(known->names, profile_function(profile, known->function_count)->name);
    return distinct_names_get(known->names, full);
}

const char *profile_shown_symbol(const Profile *profile, const char *full) {
    return profile->shows_full_names ? full : profile_short_symbol(profile, full);
}
