#include "analysis/flame.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/profile_options.h"
#include "format/callgrind/write.h"
#include "format/output.h"

static char *format_name, *output_path;

static const GOptionEntry options[] = {
    {"format", 'f', 0, G_OPTION_ARG_FILENAME, &format_name,
     "callgrind, cachegrind, folded or speedscope", "FORMAT"},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path, "Write here, not to standard output",
     "FILE"},
    {0},
};

static bool export_valgrind(const ProfileView *view, CallgrindDialect dialect, GError **error) {
    const Selection *selection = view->selection;
    if (selection->threads || view->has_min_percent)
        return error_set(error, ERROR_BAD_INPUT,
                         "this format takes the whole profile; filters and "
                         "limits are for folded and speedscope");
    return callgrind_write(view->profile, selection->events, selection->event_count, dialect,
                           view->out, error);
}

static bool export_callgrind(const ProfileView *view, GError **error) {
    return export_valgrind(view, DIALECT_CALLGRIND, error);
}

static bool export_cachegrind(const ProfileView *view, GError **error) {
    return export_valgrind(view, DIALECT_CACHEGRIND, error);
}

static bool has_estimates(const GArray *stacks) {
    for (guint event = 0; event < stacks->len; event++) {
        const GArray *frames = g_array_index(stacks, FlameStacks, event).frames;
        for (guint i = 0; i < frames->len; i++)
            if (g_array_index(frames, FlameStackFrame, i).is_estimated) return true;
    }
    return false;
}

static GArray *stacks_of_events(const ProfileView *view, GError **error) {
    if (!view->profile->has_paths)
        message_note(view->profile->has_calls
                         ? "the profile has calls but no paths, so the stacks are estimated"
                         : "the profile has no call paths (record -g), so each stack is one "
                           "function and what was inlined into it");
    GArray *stacks = flame_stacks(view->profile, view->selection, view->min_percent, error);
    if (stacks && view->profile->has_paths && has_estimates(stacks))
        message_note("the cost of an inlined function is divided among the stacks by estimate; "
                     "--no-inline leaves such functions out");
    return stacks;
}

static bool export_folded(const ProfileView *view, GError **error) {
    if (view->selection->event_count > 1)
        return error_set(error, ERROR_BAD_INPUT,
                         "the folded format holds one event; name one with -e");
    g_autoptr(GArray) stacks = stacks_of_events(view, error);
    return stacks && folded_write(view->profile, (FlameStacks *)stacks->data, view->out, error);
}

static bool export_speedscope(const ProfileView *view, GError **error) {
    g_autoptr(GArray) stacks = stacks_of_events(view, error);
    return stacks && speedscope_write(view->profile, (FlameStacks *)stacks->data, stacks->len,
                                      view->out, error);
}

typedef struct {
    const char *name;
    FileKind kind;
    const char *default_events; // NULL for the profile's first
    bool (*write)(const ProfileView *view, GError **error);
} ExportFormat;

static const ExportFormat formats[] = {
    {"callgrind", FILE_CALLGRIND, "all", export_callgrind},
    {"cachegrind", FILE_CALLGRIND, "all", export_cachegrind},
    {"folded", FILE_RESULTS, NULL, export_folded},
    {"speedscope", FILE_RESULTS, NULL, export_speedscope},
};

static const ExportFormat *find_format(GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (format_name && g_ascii_strcasecmp(format_name, formats[i].name) == 0)
            return &formats[i];
        g_string_append_printf(names, "%s%s", i ? ", " : "", formats[i].name);
    }
    if (format_name)
        error_set(error, ERROR_BAD_INPUT, "there is no format '%s'; the formats are %s",
                  format_name, names->str);
    else
        error_set(error, ERROR_BAD_INPUT, "export needs --format, with one of %s", names->str);
    return NULL;
}

static int run(char **words, GError **error) {
    if (words[0])
        return error_set(error, ERROR_BAD_INPUT,
                         "what is '%s'? Name the profile with -i, and the output with -o",
                         words[0]);
    const ExportFormat *format = find_format(error);
    g_autoptr(Output) output =
        format ? profile_options_open_output(output_path ? output_path : "-", format->kind, error)
               : NULL;
    g_auto(OpenProfile) open = {0};
    if (!output || !open_profile(&open, NULL, format->default_events, error))
        return ERROR_BAD_INPUT;
    // Folded stacks do not name their event, so a script could not notice another default.
    if (!profile_options.events) open.selection.events[0] = 0;
    if (!format->write(&open.view, error)) return ERROR_BAD_INPUT;
    // Other tools' formats have no place for these.
    const Warnings *warnings = &open.view.profile->warnings;
    if (warnings->incomplete) message_warning(WARNINGS_INCOMPLETE);
    for (guint i = 0; i < warnings_count(warnings); i++)
        message_warning("%s", warnings_at(warnings, i));
    const GPtrArray *notes = open.view.profile->notes;
    for (guint i = 0; i < notes->len; i++) message_note("%s", (char *)notes->pdata[i]);
    return output_write(output, open.view.out->str, open.view.out->len, error) ? 0 : ERROR_FAILED;
}

const Command cmd_export = {
    .name = "export",
    .arguments = "--format FORMAT",
    .summary = "Write a profile in another tool's format",
    .rank = 33,
    .options = (const GOptionEntry *const[]){profile_input_options, options, profile_select_options,
                                             profile_time_options, profile_inline_options, NULL},
    .run = run,
};
