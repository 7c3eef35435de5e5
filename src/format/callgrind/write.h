// Writes a profile in Callgrind's text format, or in the subset of it that Cachegrind uses.
#pragma once

#include "profile/profile.h"

typedef enum { DIALECT_CALLGRIND, DIALECT_CACHEGRIND } CallgrindDialect;

// Appends these events, summed over all threads. Valgrind's own events come first, by its names.
bool callgrind_write(Profile *profile, const uint32_t *events, uint32_t event_count,
                     CallgrindDialect dialect, GString *out, GError **error);

// The warnings of an incomplete profile are written on a line "desc: " after this word, so that
// they survive being exported and read again.
#define CALLGRIND_INCOMPLETE "Incomplete: "

#define CALLGRIND_FILE_START                                                                       \
    "# callgrind format\nversion: 1\ncreator: misscope-" MISSCOPE_VERSION "\n"

// A jump within a function. Both ends are instructions of the profile.
typedef struct {
    uint32_t source, target;
    uint64_t taken;
    uint64_t runs; // 0 if it is unconditional
} CallgrindJump;

typedef struct {
    CallgrindDialect dialect;
    // These apply only to Callgrind's dialect.
    bool repeats_names;  // each time in full, and not as "(7)"
    bool omits_lines;    // positions are addresses alone
    const GArray *jumps; // CallgrindJump, to be written too; or NULL
} CallgrindStyle;

// For a caller that writes its own header: appends what follows it, from the positions and events
// to the totals. The profile is whole in memory, and its events keep their order.
void callgrind_write_costs(const Profile *profile, CallgrindStyle style, GString *out);
