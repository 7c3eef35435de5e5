#include "cli/profile_options.h"

#include "analysis/time_cut.h"
#include "base/error.h"
#include "format/reader.h"
#include "profile/file_write.h"
#include "view/common/palette.h"
#include "view/tui/terminal.h"

#include <string.h>
#include <unistd.h>

ProfileOptions profile_options;

// Names are bytes, in whatever encoding, which is how GLib takes file names.
const GOptionEntry profile_input_options[] = {
    {"input", 'i', 0, G_OPTION_ARG_FILENAME, &profile_options.input,
     "The profile, in any format that misscope reads (default: misscope.prof)", "FILE"},
    {0},
};

const GOptionEntry profile_select_options[] = {
    {"event", 'e', 0, G_OPTION_ARG_FILENAME_ARRAY, &profile_options.events,
     "The events to show, or 'all'", "EVENT,..."},
    {"comms", 'c', 0, G_OPTION_ARG_FILENAME, &profile_options.filters.commands,
     "Only threads with these names", "NAME,..."},
    {"pid", 0, 0, G_OPTION_ARG_FILENAME, &profile_options.filters.pids, "Only these processes",
     "PID,..."},
    {"tid", 0, 0, G_OPTION_ARG_FILENAME, &profile_options.filters.tids, "Only these threads",
     "TID,..."},
    {"percent-limit", 0, 0, G_OPTION_ARG_FILENAME, &profile_options.percent_limit,
     "Leave out whatever has a smaller share", "PERCENT"},
    {0},
};

const GOptionEntry profile_symbol_options[] = {
    {"dsos", 'd', 0, G_OPTION_ARG_FILENAME, &profile_options.filters.dsos,
     "Only functions of these shared objects", "NAME,..."},
    {"symbols", 'S', 0, G_OPTION_ARG_FILENAME, &profile_options.filters.symbols,
     "Only these functions; * and ? are wildcards", "NAME,..."},
    {0},
};

const GOptionEntry profile_time_options[] = {
    {"time", 0, 0, G_OPTION_ARG_FILENAME, &profile_options.time,
     "Only this part of the run, such as 10%-20%, 10%/2 or START,STOP", "RANGE"},
    {0},
};

const GOptionEntry profile_inline_options[] = {
    {"no-inline", 0, 0, G_OPTION_ARG_NONE, &profile_options.no_inline,
     "Leave inlined functions out of call trees and stacks", NULL},
    {"inline", 0, G_OPTION_FLAG_HIDDEN | G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE,
     &profile_options.no_inline, "", NULL},
    {0},
};

const GOptionEntry profile_output_options[] = {
    {"stdio", 0, 0, G_OPTION_ARG_NONE, &profile_options.stdio, "Print text, even on a terminal",
     NULL},
    {"json", 0, 0, G_OPTION_ARG_NONE, &profile_options.json, "Print JSON", NULL},
    {"full-names", 0, 0, G_OPTION_ARG_NONE, &profile_options.full_names,
     "Do not shorten the names of C++ and Rust functions", NULL},
    {0},
};

bool profile_options_read_limit(ProfileView *view, GError **error) {
    const char *text = profile_options.percent_limit;
    view->has_min_percent = text != NULL;
    if (!text) return true;
    char *end;
    view->min_percent = g_ascii_strtod(text, &end);
    if (end > text && (!*end || strcmp(end, "%") == 0) && view->min_percent >= 0 &&
        view->min_percent <= 100)
        return true;
    return error_set(error, ERROR_BAD_INPUT,
                     "--percent-limit needs a number from 0 to 100, such as 0.5, not '%s'", text);
}

// `time` is NULL for the whole run.
static bool open_part(OpenProfile *open, const char *path, const char *events, const char *time,
                      GError **error) {
    open->view = (ProfileView){.selection = &open->selection,
                               .palette = palette_for(STDOUT_FILENO),
                               .is_unicode = g_get_charset(NULL),
                               .out = g_string_new(NULL)};
    if (!profile_options_read_limit(&open->view, error)) return false;
    Profile *profile = open->view.profile =
        profile_read(path ? path : profile_options.input, error);
    if (profile) profile->shows_full_names = profile_options.full_names;
    if (profile) profile->hides_inlined_frames = profile_options.no_inline;
    char *const defaults[] = {(char *)events, NULL};
    return profile && (!time || profile_cut_to_time(profile, time, error)) &&
           selection_set_events(&open->selection, profile,
                                profile_options.events ? profile_options.events : defaults,
                                error) &&
           selection_set_filters(&open->selection, profile, &profile_options.filters, error);
}

bool open_profile(OpenProfile *open, const char *path, const char *events, GError **error) {
    return open_part(open, path, events, profile_options.time, error);
}

bool open_profile_to_compare(OpenProfile *open, const char *path, bool is_new, GError **error) {
    const char *time = profile_options.time;
    if (!time || !strchr(time, ':')) return open_part(open, path, NULL, time, error);
    g_auto(GStrv) sides = g_strsplit(time, ":", 2);
    return open_part(open, path, NULL, *sides[is_new] ? sides[is_new] : NULL, error);
}

Output *profile_options_open_output(const char *path, FileKind kind, GError **error) {
    const char *input = profile_options.input ? profile_options.input : PROFILE_DEFAULT_PATH;
    Output *output =
        output_open(path, &(OutputPlan){kind, .inputs = (const char *[]){input, NULL}}, error);
    if (output) output_add_source(output, input);
    return output;
}

void output_add_profile_sources(Output *output, const Profile *profile) {
    for (uint32_t file = 1; file < profile->files.count; file++)
        output_add_source(output, profile_file(profile, file)->path);
    for (uint32_t binary = 1; binary < profile->binaries.count; binary++)
        output_add_source(output, profile_code_copied_from(profile, binary));
}

bool profile_options_want_browser(void) {
    return !profile_options.stdio && !profile_options.json && terminal_is_usable();
}

void open_profile_limit_for_terminal(OpenProfile *open, double min_percent) {
    if (!open->view.has_min_percent && !profile_options.json && !profile_options.filters.symbols &&
        isatty(STDOUT_FILENO))
        open->view.min_percent = min_percent;
}

int open_profile_print(const OpenProfile *open, GError **error) {
    g_autoptr(Output) output = output_open_descriptor(STDOUT_FILENO, error);
    const GString *text = open->view.out;
    return output && output_write(output, text->str, text->len, error) ? 0 : ERROR_FAILED;
}

void open_profile_clear(OpenProfile *open) {
    selection_clear(&open->selection);
    profile_free(open->view.profile);
    if (open->view.out) g_string_free(open->view.out, true);
}
