#include "base/error.h"
#include "cli/command.h"
#include "cli/heap_profile.h"
#include "cli/message.h"
#include "format/output.h"
#include "format/suppressions.h"
#include "measure/heap.h"
#include "profile/leak_classes.h"
#include "view/common/palette.h"
#include "view/json/heap.h"
#include "view/text/heap.h"

#include <string.h>
#include <unistd.h>

static gboolean uninitialised, track_origins;
static gboolean leaks_only, json, no_inherit;
static char **suppression_paths;
static char *shown_classes, *output_path;
enum { NOT_GIVEN = G_MININT };
static int frame_count = NOT_GIVEN, peak_holders = 3, fault_status = 1;

static const GOptionEntry options[] = {
    {"leaks-only", 0, 0, G_OPTION_ARG_NONE, &leaks_only,
     "Do not check reads and writes, which is faster", NULL},
    {"uninitialised", 0, 0, G_OPTION_ARG_NONE, &uninitialised,
     "Also report uses of values that were never set, which is slower", NULL},
    {"uninitialized", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &uninitialised, NULL, NULL},
    {"track-origins", 0, 0, G_OPTION_ARG_NONE, &track_origins,
     "Say where each such value came from; implies --uninitialised", NULL},
    {"suppressions", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &suppression_paths,
     "Leave out what this suppression file of Valgrind's describes; may be repeated", "FILE"},
    {"show-leak-kinds", 0, 0, G_OPTION_ARG_FILENAME, &shown_classes,
     "List these leaks: " LEAK_CLASSES_HELP " (default definite,possible)", "KINDS"},
    {"peak-holders", 0, 0, G_OPTION_ARG_INT, &peak_holders,
     "List the N stacks that held most at the peak (default 3)", "N"},
    {"num-callers", 0, 0, G_OPTION_ARG_INT, &frame_count,
     "Keep N frames of each call stack (default 12, and 256 with --profile)", "N"},
    {"error-exitcode", 0, 0, G_OPTION_ARG_INT, &fault_status,
     "Exit with N on an error or a definite leak (default 1); 0 keeps the program's status", "N"},
    {"no-inherit", 0, 0, G_OPTION_ARG_NONE, &no_inherit, "Report on the first process only", NULL},
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON object", NULL},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path, "Write to FILE, not to standard error",
     "FILE"},
    {0},
};

static bool read_options(char **words, HeapView *view, GError **error) {
    *view = (HeapView){1 << HELD_DEFINITE | 1 << HELD_POSSIBLE, (unsigned)peak_holders};
    if (!words[0])
        return error_set(error, ERROR_BAD_INPUT,
                         "heap needs a program to run, such as: misscope heap -- ls");
    if (frame_count != NOT_GIVEN && (frame_count < 2 || frame_count > HEAP_MAX_FRAMES))
        return error_set(error, ERROR_BAD_INPUT, "--num-callers is %d; give a number from 2 to %d",
                         frame_count, HEAP_MAX_FRAMES);
    if (leaks_only && (uninitialised || track_origins))
        return error_set(error, ERROR_BAD_INPUT,
                         "--uninitialised needs the checks of reads and writes that --leaks-only "
                         "turns off; give only one of the two");
    if (peak_holders < 0)
        return error_set(error, ERROR_BAD_INPUT, "--peak-holders needs a number from 0 up");
    if (fault_status < 0 || fault_status > 255)
        return error_set(error, ERROR_BAD_INPUT, "--error-exitcode needs a status from 0 to 255");
    if (shown_classes && !leak_classes_parse(shown_classes, &view->leak_classes))
        return error_set(error, ERROR_BAD_INPUT,
                         "--show-leak-kinds is '%s'; give " LEAK_CLASSES_HELP, shown_classes);
    return true;
}

static bool show(const HeapFindings *findings, HeapView view, Output *output, GError **error) {
    g_autoptr(GString) text = g_string_new("");
    if (json)
        heap_json(text, findings, view);
    else
        heap_text(text, findings, view, palette_for(output_descriptor(output)));
    return output_write(output, text->str, text->len, error);
}

static int conclude(const HeapFindings *findings, GError **error) {
    // Messages would spoil JSON that shares their stream, and it has the warnings anyway.
    if (!json || output_path) {
        for (guint i = 0; i < warnings_count(&findings->warnings); i++)
            message_warning("%s", warnings_at(&findings->warnings, i));
        if (findings->signal)
            message_note("%s was killed by signal %d (%s)", findings->argv[0], findings->signal,
                         strsignal(findings->signal));
    }
    if (!heap_check_followed(findings, error)) return ERROR_FAILED;
    return fault_status && heap_has_faults(findings, 1 << HELD_DEFINITE) ? fault_status
                                                                         : findings->exit_status;
}

static int profile(char **words, GError **error) {
    if (leaks_only || uninitialised || track_origins || suppression_paths || shown_classes) {
        error_set(error, ERROR_BAD_INPUT,
                  "--profile checks nothing, so it takes no option about errors or leaks; run heap "
                  "again without --profile for those");
        return ERROR_BAD_INPUT;
    }
    return heap_profile_run(
        &(HeapProfileRequest){words, output_path, MAX(frame_count, 0), no_inherit, json}, error);
}

static int run(char **words, GError **error) {
    HeapView view;
    bool wants_profile;
    if (!read_options(words, &view, error) || !heap_profile_is_wanted(&wants_profile, error))
        return ERROR_BAD_INPUT;
    if (wants_profile) return profile(words, error);
    if (frame_count == NOT_GIVEN) frame_count = HEAP_DEFAULT_FRAMES;
    g_autoptr(GPtrArray) suppressions = suppressions_new();
    for (char **path = suppression_paths; path && *path; path++)
        if (!suppressions_read(suppressions, *path, error)) return ERROR_BAD_INPUT;
    suppressions_add_defaults(suppressions);
    OutputPlan plan = {FILE_RESULTS, (const char *const *)suppression_paths, .command = words};
    g_autoptr(Output) output = output_path ? output_open(output_path, &plan, error)
                                           : output_open_descriptor(STDERR_FILENO, error);
    if (!output) return ERROR_BAD_INPUT;
    HeapSettings settings = {leaks_only ? HEAP_LEAKS_ONLY : HEAP_ALL_CHECKS,
                             .max_frames = (uint32_t)frame_count};
    HeapPlan check = {words, no_inherit,
                      .check = {settings, .checks_definedness = uninitialised || track_origins,
                                .definedness = {track_origins}, .suppressions = suppressions}};
    g_autoptr(HeapFindings) findings = measure_heap(&check, error);
    if (!findings) return ERROR_FAILED;
    bool saw_nothing = findings->search == LEAKS_NOT_FOLLOWED && !findings->searched_count &&
                       !findings->errors->len;
    if (!saw_nothing && !show(findings, view, output, error)) return ERROR_FAILED;
    return conclude(findings, error);
}

const Command cmd_heap = {
    .name = "heap",
    .arguments = "[--] PROGRAM [ARGUMENT...]",
    .summary = "Find a program's leaks and its misuse of the heap, or where it allocates",
    .rank = 40,
    .runs_program = true,
    .options = (const GOptionEntry *const[]){options, heap_profile_options, NULL},
    .run = run,
};
