// What a view is asked to show: some events, and perhaps only some threads and functions.
#pragma once

#include "profile/profile.h"

typedef struct {
    uint32_t events[PROFILE_MAX_EVENTS]; // the first decides the order
    uint32_t event_count;
    bool *threads, *functions; // by id, whether to keep it; NULL keeps all
} Selection;

// Each is NULL or a list with commas. Names may have the wildcards * and ?.
typedef struct {
    char *commands, *pids, *tids, *dsos, *symbols;
} Filters;

// The event that people would mean by this name, or -1. Letter case, punctuation, `:u`, perf's
// aliases and Valgrind's names (Ir for instructions, and the reverse) make no difference.
int selection_find_event(const Profile *profile, const char *name);

// What a view opens on: `cycles` if the profile has any, and else its first event.
uint32_t selection_default_event(const Profile *profile);

// `lists` is NULL for the default event, or ends with NULL. Each is a list of events with
// commas, or "all".
bool selection_set_events(Selection *selection, const Profile *profile, char *const *lists,
                          GError **error);

// A filter that matches nothing is an error.
bool selection_set_filters(Selection *selection, const Profile *profile, const Filters *filters,
                           GError **error);

void selection_clear(Selection *selection);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Selection, selection_clear)

static inline bool selection_has_thread(const Selection *selection, uint32_t thread) {
    return !selection->threads || selection->threads[thread];
}

static inline bool selection_has_function(const Selection *selection, uint32_t function) {
    return !selection->functions || selection->functions[function];
}

// The last part of a path.
const char *path_base_name(const char *path);

// Only misses have data objects. So in a simulated profile, it replaces a first event of another
// kind with the first of the usual data misses.
void selection_prefer_data_event(Selection *selection, const Profile *profile);
// Those events, ending with NULL.
extern const char *const selection_data_events[];
