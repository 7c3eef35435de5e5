// The cache lines that threads took from each other, with who used which bytes: the table of
// `report --sort cacheline`.
#pragma once

#include "analysis/explain/finding.h"
#include "analysis/selection.h"

// A bit for each byte of a line.
typedef unsigned __int128 LineBytes;

LineBytes line_use_bytes(const ProfileLineUse *use);

// Takes the lowest run of bytes out of the set. False if the set is empty.
bool line_bytes_take_range(LineBytes *bytes, unsigned *first, unsigned *last);

// Such as "0-7,12", cut short after a few ranges. The caller frees it.
char *line_bytes_text(LineBytes bytes);

// "false" or "true" if at least nine in ten of the misses are of that kind, else "mixed"; or
// "unknown" where there are only stalls.
const char *line_costs_sharing(const LineCosts *costs);

// What one source line of one thread did with one data object in a cache line.
typedef struct {
    uint32_t thread;
    FindingLocation location; // the user's own line, where a system header was inlined into it
    uint32_t data;
    uint64_t data_offset; // of the first of its bytes, or PROFILE_NO_OFFSET
    LineUseKind kind;
    LineBytes bytes;
    LineCosts costs;
    const ProfileTypedAccess *typed; // for the first of its bytes; or NULL
} CachelineUser;

typedef struct {
    const ProfileCacheline *line;
    LineCosts costs;
    uint32_t thread_count;
    GArray *users; // CachelineUser, the costliest first
} Cacheline;

typedef struct {
    GArray *lines;    // Cacheline, the costliest first
    LineCosts total;  // of the whole profile
    LineCosts others; // of the lines that were too light for the profile to keep
} Cachelines;

// A line is selected if one of its users is. It then has all of them, since the others are the
// cause of that one's misses. It is an error if the run could not have found any lines.
Cachelines *cachelines_new(Profile *profile, const Selection *selection, GError **error);
void cachelines_free(Cachelines *cachelines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cachelines, cachelines_free)

// The percentage of all stall cycles, or of all misses if cycles were not estimated.
double cachelines_percent(const Cachelines *cachelines, const LineCosts *costs);
