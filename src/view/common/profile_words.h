// The wording that the views of a profile share. The caller frees each text, which is untrusted.
#pragma once

#include "analysis/explain/finding.h"
#include "profile/profile.h"

// "(simulated)" or "(measured, 1,200 samples)".
char *event_origin_text(const ProfileEvent *event);

// "heap from main (file.c:12), 3 blocks, 1.5K in all"
char *data_object_text(const Profile *profile, uint32_t id);

// Of a user of a contended cache line: "read", "write", "read+write" or "locked", which is not to
// be freed; and "1234:worker", or "[others]" for thread 0.
const char *line_use_kind_text(LineUseKind kind);
char *line_user_thread_text(const Profile *profile, uint32_t id);

// "file.c:12", with "??" for what is not known.
char *file_line_text(const char *path, uint32_t line);

// A source line with spaces for its tabs, and its indentation if that is wanted. "" for NULL.
char *source_line_text(const char *line, bool is_indented);

// "/bin/a, /src/a.c:12": the function's object, and where it is defined.
char *function_location_text(const Profile *profile, uint32_t id);

// "f (a.c:12); also a.c:14; called from main (a.c:30)".
char *finding_locations_text(const Profile *profile, const Finding *finding);

// What the finding's share is of: "cycles" or "the time".
static inline const char *finding_share_words(const Finding *finding) {
    return finding->is_of_whole_time ? "the time" : "cycles";
}
