// heap --profile.
#pragma once

#include <glib.h>
#include <stdbool.h>

extern const GOptionEntry heap_profile_options[];

// Whether --profile was given. If not, this fails for an option that needs it.
bool heap_profile_is_wanted(bool *is_wanted, GError **error);

// What it shares with the heap's checks.
typedef struct {
    char **words;
    const char *output_path; // or NULL
    int frame_count;         // or 0
    bool no_inherit, json;
} HeapProfileRequest;

// Returns the exit status.
int heap_profile_run(const HeapProfileRequest *request, GError **error);
