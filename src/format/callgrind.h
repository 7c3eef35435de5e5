// The text format of Callgrind, and the subset of it that Cachegrind writes.
#pragma once

#include "profile/profile.h"

bool callgrind_matches(const char *head, size_t size_bytes);
Profile *callgrind_read(const char *path, GError **error);

// `name` is for messages.
Profile *callgrind_parse(const char *text, size_t size_bytes, const char *name, GError **error);

typedef enum { DIALECT_CALLGRIND, DIALECT_CACHEGRIND } CallgrindDialect;

// Appends these events, summed over all threads. Valgrind's own events come first, by its names.
bool callgrind_write(Profile *profile, const uint32_t *events, uint32_t event_count,
                     CallgrindDialect dialect, GString *out, GError **error);

// After "desc: ", before the warnings of an incomplete profile.
#define CALLGRIND_INCOMPLETE "Incomplete: "

#define CALLGRIND_FILE_START                                                                       \
    "# callgrind format\nversion: 1\ncreator: misscope-" MISSCOPE_VERSION "\n"

// All but the first apply to Callgrind's dialect only.
typedef struct {
    CallgrindDialect dialect;
    bool repeats_names, omits_lines;
} CallgrindStyle;

// For a caller that writes its own header: appends what follows it, from the positions and events
// to the totals. The profile is whole in memory, and its events keep their order.
void callgrind_write_costs(const Profile *profile, CallgrindStyle style, GString *out);
