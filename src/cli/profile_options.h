// What the commands that read a profile have in common: their options, and where their text goes.
#pragma once

#include "format/output.h"
#include "view/common/profile_view.h"

extern const GOptionEntry profile_input_options[];  // -i
extern const GOptionEntry profile_select_options[]; // -e, the filters of threads, --percent-limit
extern const GOptionEntry profile_symbol_options[]; // the filters of functions
extern const GOptionEntry profile_time_options[];   // --time
extern const GOptionEntry profile_inline_options[]; // --no-inline
extern const GOptionEntry profile_output_options[]; // --stdio, --json, --full-names

typedef struct {
    char *input;
    char **events;
    Filters filters;
    char *percent_limit;
    char *time; // open_profile() cuts the profile down to these ranges
    gboolean stdio, json, full_names, no_inline;
} ProfileOptions;

extern ProfileOptions profile_options;

// A profile with what the options select of it, and a view of that for standard output.
typedef struct {
    Selection selection;
    ProfileView view;
} OpenProfile;

// `path` is NULL for that of -i. `events` stands in where there is no -e, and may be NULL.
bool open_profile(OpenProfile *open, const char *path, const char *events, GError **error);

// The same for one of two profiles. As in perf, --time may be OLD:NEW, with ranges for each.
bool open_profile_to_compare(OpenProfile *open, const char *path, bool is_new, GError **error);

// Sets the view's limit if --percent-limit was given. open_profile() does so itself.
bool profile_options_read_limit(ProfileView *view, GError **error);

// Opens an output for a view of the profile of -i, which it may not replace, and keeps it as
// private as that profile.
Output *profile_options_open_output(const char *path, FileKind kind, GError **error);

// Keeps an output that shows source lines as private as the profile's source files.
void output_add_profile_sources(Output *output, const Profile *profile);

// Whether to open the terminal browser, and not to print.
bool profile_options_want_browser(void);

// On a terminal, and only there, rows too small to matter are left out unless the user set a limit.
void open_profile_limit_for_terminal(OpenProfile *open, double min_percent);

// Writes the view's text to standard output, and returns the exit status.
int open_profile_print(const OpenProfile *open, GError **error);

void open_profile_clear(OpenProfile *open);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OpenProfile, open_profile_clear)
