// Fills a profile. Each profile_add_ROW() returns the row's id, and the same id for the same row
// again, so its callers need no tables of their own. Text is copied, and may be NULL. Nothing here
// is safe to call from two threads at once. End with profile/finish.h.
#pragma once

#include "profile/profile.h"

G_GNUC_PRINTF(2, 3) void profile_add_note(Profile *profile, const char *format, ...);

// Ids count from 0, up to PROFILE_MAX_EVENTS. Anything that adds up is an event: the sum of sampled
// latencies is one too. The views take rates from the events that have the simulator's names.
uint32_t profile_add_event(Profile *profile, const char *name, Origin origin);

uint32_t profile_add_thread(Profile *profile, const ProfileThread *thread);
uint32_t profile_add_binary(Profile *profile, const ProfileBinary *binary);
uint32_t profile_add_file(Profile *profile, const char *path); // 0 for NULL or ""
uint32_t profile_add_function(Profile *profile, const ProfileFunction *function);
uint32_t profile_add_location(Profile *profile, const ProfileLocation *location);
uint32_t profile_add_data(Profile *profile, const ProfileData *data);
uint32_t profile_add_site(Profile *profile, const ProfileSite *site);
uint32_t profile_add_total(Profile *profile, const ProfileTotal *total);

// An instruction that never ran needs no row, but a listing can only name its line if it has one.
uint32_t profile_add_instruction(Profile *profile, const ProfileInstruction *instruction);

// The counts in these rows are added to those already there.
uint32_t profile_add_branch(Profile *profile, const ProfileBranch *branch);
uint32_t profile_add_path(Profile *profile, const ProfilePath *path);
uint32_t profile_add_call(Profile *profile, const ProfileCall *call);

// As profile_add_branch(), for a table of ProfileBranch rows that is no part of a profile.
uint32_t profile_table_add_branch(ProfileTable *branches, const ProfileBranch *branch);

// Each call adds a line, since a process may have another at the same address after an exec.
uint32_t profile_add_cacheline(Profile *profile, const ProfileCacheline *line);
// The costs are added to those already there.
uint32_t profile_add_line_use(Profile *profile, const ProfileLineUse *use);

// Of two patterns of one instruction, that with more accesses stays.
uint32_t profile_add_pattern(Profile *profile, const ProfilePattern *pattern);

uint32_t profile_add_type(Profile *profile, const ProfileType *type);
uint32_t profile_add_field(Profile *profile, const ProfileField *field);
// Of two rows for one instruction, and one change, the first stays.
uint32_t profile_add_typed_access(Profile *profile, const ProfileTypedAccess *access);
uint32_t profile_add_trial(Profile *profile, const ProfileTrial *trial);

// Code of a function: all of it at once, or in pieces in any order, each of which begins with an
// instruction. Pieces that meet or overlap are joined. Listings show all the code that is given.
void profile_add_code(Profile *profile, uint32_t function, uint64_t address, const void *bytes,
                      size_t size_bytes);

// Keeps a source file's text and its hash.
void profile_set_file_text(Profile *profile, uint32_t file, GBytes *text);

// The text of a regular file of at most 32 MiB, else NULL.
GBytes *profile_read_source_file(const char *path);

// Keeps the text of every file that has none yet and can be read here. For use when recording.
void profile_keep_source_files(Profile *profile);

// Adds to a site's cost and to the event's total. The second also counts the samples.
void profile_attribute(Profile *profile, uint32_t site, uint32_t event, uint64_t cost);
void profile_attribute_samples(Profile *profile, uint32_t site, uint32_t event, uint64_t cost,
                               uint64_t samples);

// Adds to a row of `paths` (the function's own cost), `calls` or `totals` (with all below).
static inline void profile_add_cost(ProfileTable *table, uint32_t id, uint32_t event,
                                    uint64_t cost) {
    profile_table_add(table, id, event, cost);
}

// For a live view: takes away all costs, notes and warnings. Events, threads and code keep their
// ids.
void profile_forget_costs(Profile *profile);
