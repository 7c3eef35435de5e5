#include "base/error.h"
#include "cli/command.h"
#include "cli/profile_options.h"
#include "cli/run_options.h"
#include "cli/sample_options.h"
#include "cli/target_options.h"
#include "measure/sampled.h"
#include "profile/finish.h"
#include "view/common/palette.h"
#include "view/json/profile.h"
#include "view/text/profile_report.h"
#include "view/text/profile_text.h"
#include "view/tui/browser.h"
#include "view/tui/screen_stack.h"
#include "view/tui/terminal.h"

#include <unistd.h>

enum {
    KEPT_INTERVALS = 5,
    STEP_MS = 50,
    FIRST_INTERVAL_MS = 300, // in the browser, which would look dead for longer
};

#define LEAST_TREE_PERCENT 0.5 // as text, lighter branches would bury the rest

static char *sort_list, *call_graph;
static double delay_s = 1;
static int entries = 20, iterations;
static gboolean only_latest, with_paths;

static const GOptionEntry options[] = {
    {"delay", 'd', 0, G_OPTION_ARG_DOUBLE, &delay_s, "Seconds between updates (default 1)",
     "SECONDS"},
    {"zero", 'z', 0, G_OPTION_ARG_NONE, &only_latest,
     "Show only the samples since the last update, not those of the last five", NULL},
    {"sort", 's', 0, G_OPTION_ARG_FILENAME, &sort_list, "Group as in report (default: symbol)",
     "KEY,..."},
    {"call-paths", 'g', 0, G_OPTION_ARG_NONE, &with_paths,
     "Show each function's callers, and its cost with all that it calls", NULL},
    {"call-graph", 0, 0, G_OPTION_ARG_FILENAME, &call_graph,
     "The same, by frame pointers (as with -g) or from a copy of the stack", "fp|dwarf[,BYTES]"},
    {"entries", 'E', 0, G_OPTION_ARG_INT, &entries, "As text, show this many rows (default 20)",
     "N"},
    {"iterations", 0, 0, G_OPTION_ARG_INT, &iterations, "As text, stop after this many updates",
     "N"},
    {0},
};

typedef struct {
    LiveSampling *sampling;
    const char *watched;
    SortKeys keys;
    OpenProfile open;
    bool has_ended;
    int64_t starts_us[KEPT_INTERVALS]; // of the intervals that are shown, as a ring
    unsigned updates;
} Top;

static int64_t *start_of(Top *top, unsigned interval) {
    return &top->starts_us[interval % KEPT_INTERVALS];
}

static bool is_due(Top *top, double interval_s) {
    return top->has_ended ||
           (double)(g_get_monotonic_time() - *start_of(top, top->updates)) >= interval_s * 1e6;
}

static void update(Top *top) {
    Profile *profile = top->open.view.profile;
    unsigned kept = only_latest ? 0 : KEPT_INTERVALS - 1;
    int64_t now_us = g_get_monotonic_time();
    int64_t since_us = *start_of(top, top->updates - MIN(top->updates, kept));
    live_sampling_fill(top->sampling, profile, kept);
    profile_finish(profile);
    g_autofree char *title =
        g_strdup_printf("%s, the last %.1f s", top->watched, (double)(now_us - since_us) / 1e6);
    profile->command = profile_text(profile, title);
    *start_of(top, ++top->updates) = now_us;
}

static void sample_for(Top *top, double interval_s) {
    while (!is_due(top, interval_s)) top->has_ended = live_sampling_step(top->sampling, STEP_MS);
    update(top);
    if (top->updates > 1) return;
    const Profile *profile = top->open.view.profile;
    for (uint32_t event = 0; event < profile->events.count; event++)
        top->open.selection.events[top->open.selection.event_count++] = event;
}

static bool print_table(Top *top, GError **error) {
    const ProfileView *view = &top->open.view;
    g_autoptr(Rows) rows = rows_new(view->profile, view->selection, top->keys, error);
    if (!rows) return false;
    rows->count = MIN(rows->count, (uint32_t)entries);
    bool has_trees = view->profile->has_calls && (top->keys & ~(SortKeys)KEY_DSO) == KEY_SYMBOL;
    g_autoptr(CallTree) tree =
        has_trees ? call_tree_new(view->profile, view->selection, error) : NULL;
    if (has_trees && !tree) return false;
    ReportStyle style = {.tree = tree, .direction = TREE_CALLERS};
    top->open.view.min_percent = has_trees && !profile_options.json ? LEAST_TREE_PERCENT : 0;
    g_string_assign(view->out, top->updates > 1 && !profile_options.json ? "\n" : "");
    if (profile_options.json) {
        json_t *document = profile_json_heading(view);
        json_object_set_new(document, "rows", profile_json_rows(view, rows, &style));
        profile_json_print(view, document);
    } else {
        profile_text_heading(view);
        profile_text_rows(view, rows, &style);
    }
    return open_profile_print(&top->open, error) == 0;
}

// JSON is one object, that of the last update.
static bool print_tables(Top *top, GError **error) {
    unsigned limit = iterations ? (unsigned)iterations : profile_options.json ? 1 : UINT_MAX;
    for (bool is_last = false; !is_last;) {
        sample_for(top, delay_s);
        is_last = top->has_ended || top->updates == limit;
        if ((is_last || !profile_options.json) && !print_table(top, error)) return false;
    }
    return true;
}

// When the watched processes end, the last picture stays to be read.
static void follow(Top *top, ScreenStack *stack) {
    for (bool is_final = top->has_ended; browser_step(stack, STEP_MS);) {
        top->has_ended = live_sampling_step(top->sampling, 0);
        if (live_sampling_was_interrupted(top->sampling)) return;
        if (is_final || !is_due(top, delay_s)) continue;
        if (!screen_stack_can_follow(stack)) {
            screen_stack_tell(stack, with_paths ? "Paused while zoomed in or a tree is open"
                                                : "Paused while zoomed in; q goes back");
            continue;
        }
        update(top);
        screen_stack_follow(stack);
        is_final = top->has_ended;
        if (is_final) screen_stack_tell(stack, "Nothing is left to watch; q quits");
    }
}

static bool browse(Top *top, GError **error) {
    sample_for(top, MIN(delay_s, FIRST_INTERVAL_MS / 1e3));
    RowsOptions shown = {.keys = top->keys, .style.direction = TREE_CALLERS};
    g_autoptr(ScreenStack) stack = browser_start_rows(&top->open.view, shown, error);
    if (!stack || !terminal_open(error)) return false;
    follow(top, stack);
    terminal_close();
    return true;
}

static bool check_options(char **words, GError **error) {
    if (words[0])
        return error_set(error, ERROR_BAD_INPUT,
                         "top watches what is running already; name a process with -p, or use "
                         "'misscope record -- %s'",
                         words[0]);
    if (!(delay_s >= 0.1 && delay_s <= 86400))
        return error_set(error, ERROR_BAD_INPUT, "-d needs from 0.1 to 86400 seconds");
    return (entries > 0 && iterations >= 0) ||
           error_set(error, ERROR_BAD_INPUT, "-E and --iterations need a number above 0");
}

static int run(char **words, GError **error) {
    Top top = {0};
    g_auto(RunRequest) request = {.plan.profile = &request.profile};
    SampleSettings *settings = &request.profile.sampling;
    with_paths |= call_graph != NULL;
    if (!check_options(words, error) || !sort_keys_parse(sort_list, &top.keys, error) ||
        !sample_options_read(settings, error) ||
        (with_paths &&
         !sample_options_read_call_paths(call_graph ? call_graph : "fp", settings, error)))
        return ERROR_BAD_INPUT;
    if (top.keys & KEY_CACHELINE) {
        error_set(error, ERROR_BAD_INPUT,
                  "--sort cacheline needs a simulation; use 'misscope record --source "
                  "simulated', and then 'misscope report'");
        return ERROR_BAD_INPUT;
    }
    target_options_default_to_all_cpus();
    if (!run_options_read(words, &(SourceNeeds){.hardware = "top"}, &request, error))
        return ERROR_BAD_INPUT;
    g_autoptr(LiveSampling) sampling = top.sampling = live_sampling_start(&request.plan, error);
    if (!sampling) return ERROR_FAILED;
    top.watched = request.watched;
    top.starts_us[0] = g_get_monotonic_time();
    top.open.view = (ProfileView){profile_new(), &top.open.selection, palette_for(STDOUT_FILENO),
                                  .is_unicode = g_get_charset(NULL), .out = g_string_new(NULL)};
    top.open.view.profile->shows_full_names = profile_options.full_names;
    bool is_shown =
        (profile_options_want_browser() && !iterations ? browse : print_tables)(&top, error);
    open_profile_clear(&top.open);
    return is_shown ? 0 : ERROR_FAILED;
}

const Command cmd_top = {
    .name = "top",
    .arguments = "",
    .summary = "Show live which functions are busy, on every CPU or in running processes",
    .rank = 35,
    .options = (const GOptionEntry *const[]){event_options, sample_options, target_options, options,
                                             profile_output_options, NULL},
    .run = run,
};
