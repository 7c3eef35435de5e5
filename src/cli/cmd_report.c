#include "base/error.h"
#include "cli/command.h"
#include "cli/profile_options.h"

#include "profile/heap_events.h"
#include "view/html/report.h"
#include "view/json/cachelines.h"
#include "view/json/profile.h"
#include "view/json/timeline.h"
#include "view/text/profile_cachelines.h"
#include "view/text/profile_report.h"
#include "view/text/profile_text.h"
#include "view/text/profile_timeline.h"
#include "view/tui/browser.h"

#include <string.h>

static char *sort_list, *html_path;
static gboolean by_children, no_children, callers, callees, whole_tree, call_graph, header_only;
static gboolean timeline;
static gboolean always_so; // perf's options that ask for what misscope shows anyway

// perf's -g takes a list such as "graph,0.5,caller", where "caller" puts callers above callees.
static gboolean parse_call_graph(G_GNUC_UNUSED const char *option, const char *value,
                                 G_GNUC_UNUSED void *data, GError **error) {
    g_auto(GStrv) words = g_strsplit(value ? value : "", ",", -1);
    call_graph = true;
    for (char **word = words; *word; word++) {
        if (strcmp(*word, "caller") == 0 || strcmp(*word, "callee") == 0)
            *(strcmp(*word, "caller") == 0 ? &callees : &callers) = true;
        else if (strcmp(*word, "none") == 0)
            call_graph = false;
        else if (g_ascii_isdigit(**word) && !profile_options.percent_limit)
            profile_options.percent_limit = g_strdup(*word);
        else if (!g_ascii_isdigit(**word) && strcmp(*word, "graph") != 0)
            return error_set(
                error, ERROR_BAD_INPUT,
                "-g takes graph, none, caller, callee and a limit in percent, not '%s'", *word);
    }
    return true;
}

static const GOptionEntry options[] = {
    {"sort", 's', 0, G_OPTION_ARG_FILENAME, &sort_list,
     "Group by symbol (default), inlined, line, address, file, dso, command, thread, process, "
     "object or cacheline",
     "KEY,..."},
    {"children", 0, 0, G_OPTION_ARG_NONE, &by_children, "Order by Children, not by Self", NULL},
    {"no-children", 0, 0, G_OPTION_ARG_NONE, &no_children, "Leave out the Children column", NULL},
    {"callers", 0, 0, G_OPTION_ARG_NONE, &callers, "Under each function, show what calls it", NULL},
    {"callees", 0, 0, G_OPTION_ARG_NONE, &callees, "Under each function, show what it calls", NULL},
    {"tree", 0, 0, G_OPTION_ARG_NONE, &whole_tree, "Show the whole program as one call tree", NULL},
    {"call-graph", 'g', G_OPTION_FLAG_OPTIONAL_ARG, G_OPTION_ARG_CALLBACK, parse_call_graph,
     "As in perf: --callers, or with --children or 'caller', --callees", "ORDER"},
    {"inverted", 'G', G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &callees, "", NULL},
    {"timeline", 0, 0, G_OPTION_ARG_NONE, &timeline,
     "List the totals by interval of the run, each with its heaviest function", NULL},
    {"header-only", 0, 0, G_OPTION_ARG_NONE, &header_only, "List the profile's events and totals",
     NULL},
    {"html", 0, 0, G_OPTION_ARG_FILENAME, &html_path,
     "Write one web page with flame graphs, functions and source", "FILE"},
    {"header", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &always_so, "", NULL},
    {"show-nr-samples", 'n', G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &always_so, "", NULL},
    {"show-total-period", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &always_so, "", NULL},
    {0},
};

static bool check_options(const Profile *profile, SortKeys keys, GError **error) {
    bool wants_trees = callers || callees || whole_tree || call_graph;
    if (callers + callees + whole_tree > 1)
        return error_set(error, ERROR_BAD_INPUT, "choose one of --callers, --callees and --tree");
    if (keys & KEY_CACHELINE && (keys != KEY_CACHELINE || wants_trees || by_children))
        return error_set(error, ERROR_BAD_INPUT,
                         "--sort cacheline goes with no other key and no call trees; it lists the "
                         "objects, threads and source lines of each cache line by itself");
    if ((wants_trees || by_children) && !profile->has_calls)
        return error_set(error, ERROR_BAD_INPUT,
                         "the profile has no call paths; record it with 'misscope record -g'");
    if (wants_trees && (!(keys & KEY_SYMBOL) || keys & ~(SortKeys)(KEY_SYMBOL | KEY_DSO)))
        return error_set(error, ERROR_BAD_INPUT,
                         "call trees are of functions; use --sort symbol, "
                         "and --comms, --pid or --tid to choose threads");
    if (whole_tree && (profile_options.filters.symbols || profile_options.filters.dsos))
        return error_set(error, ERROR_BAD_INPUT,
                         "--tree shows every function; for some only, use --callees");
    if (keys & KEY_OBJECT && !profile_sites_have_data(profile))
        return error_set(error, ERROR_BAD_INPUT,
                         "the profile does not say which data objects were accessed; record it "
                         "with 'misscope record --objects'");
    return true;
}

static void show_text(const ProfileView *view, const Rows *rows, const ReportStyle *style) {
    profile_text_report(view, rows, style);
    if (rows && !profile_options.events &&
        view->profile->events.count > view->selection->event_count)
        profile_text_comment(view,
                             "-e shows another of the profile's %u events; --header-only "
                             "lists them.",
                             view->profile->events.count);
}

static ReportStyle style_with(CallTree *tree) {
    bool downwards = callees || (by_children && !callers);
    return (ReportStyle){no_children, by_children, tree, downwards ? TREE_CALLEES : TREE_CALLERS,
                         whole_tree};
}

static int browse(const ProfileView *view, SortKeys keys, GError **error) {
    RowsOptions rows = {keys, style_with(NULL), callers || callees || call_graph};
    return browse_rows(view, rows, error) ? 0 : ERROR_BAD_INPUT;
}

static bool show(OpenProfile *open, SortKeys keys, GError **error) {
    Profile *profile = open->view.profile;
    g_autoptr(Rows) rows = NULL;
    g_autoptr(CallTree) tree = NULL;
    if (!header_only && !whole_tree && !(rows = rows_new(profile, &open->selection, keys, error)))
        return false;
    if ((callers || callees || whole_tree || call_graph) &&
        !(tree = call_tree_new(profile, &open->selection, error)))
        return false;
    if (rows && by_children) rows_sort(rows, 0, true);
    ReportStyle style = style_with(tree);
    open_profile_limit_for_terminal(open, tree ? 1 : 0.1);
    if (profile_options.json)
        profile_json_print(&open->view, profile_json_report(&open->view, rows, &style));
    else
        show_text(&open->view, rows, &style);
    return true;
}

static int show_cachelines(OpenProfile *open, GError **error) {
    Profile *profile = open->view.profile;
    g_autoptr(Cachelines) cachelines = cachelines_new(profile, &open->selection, error);
    if (!cachelines) return ERROR_BAD_INPUT;
    const int misses = profile_find_event(profile, "coherence-misses");
    if (misses >= 0 && !profile_options.events) open->selection.events[0] = (uint32_t)misses;
    if (profile_options.json)
        profile_json_print(&open->view, cachelines_json(&open->view, cachelines));
    else
        profile_text_cachelines(&open->view, cachelines);
    return open_profile_print(open, error);
}

static bool has_text_options(void) {
    return sort_list || by_children || no_children || callers || callees || whole_tree ||
           call_graph || header_only;
}

static int write_page(const OpenProfile *open, GError **error) {
    if (has_text_options() || profile_options.json || profile_options.stdio) {
        error_set(error, ERROR_BAD_INPUT,
                  "--html goes with -i, -e, --percent-limit and the filters only; "
                  "the page itself sorts, and shows calls");
        return ERROR_BAD_INPUT;
    }
    g_autoptr(Output) output = profile_options_open_output(html_path, FILE_PAGE, error);
    if (!output) return ERROR_BAD_INPUT;
    if (!open->view.profile->omits_sources) output_add_profile_sources(output, open->view.profile);
    g_autoptr(GString) page =
        report_page_new(open->view.profile, &open->selection, open->view.min_percent, error);
    if (!page) return ERROR_BAD_INPUT;
    return output_write(output, page->str, page->len, error) ? 0 : ERROR_FAILED;
}

// Here --time only chooses which intervals are listed.
static int show_timeline(const char *path, GError **error) {
    if (has_text_options() || html_path)
        return error_set(error, ERROR_BAD_INPUT,
                         "--timeline goes with -i, -e, --time, --json and the filters only");
    g_autofree char *time = g_steal_pointer(&profile_options.time);
    g_auto(OpenProfile) open = {0};
    if (!open_profile(&open, path, NULL, error)) return ERROR_BAD_INPUT;
    g_autofree IntervalTotals *totals =
        interval_totals_new(open.view.profile, &open.selection, error);
    IntervalSet shown;
    if (!totals || !time_ranges_choose(totals->timeline, time ? time : "100%", &shown, error))
        return ERROR_BAD_INPUT;
    if (profile_options.json)
        profile_json_print(&open.view, timeline_json(&open.view, totals, &shown));
    else
        profile_text_timeline(&open.view, totals, &shown);
    return open_profile_print(&open, error);
}

static int run(char **words, GError **error) {
    // perf lets the optional value of -g be the next word.
    if (call_graph && words[0] && !g_file_test(words[0], G_FILE_TEST_EXISTS) &&
        parse_call_graph(NULL, words[0], NULL, NULL))
        words++;
    if (words[0] && (words[1] || profile_options.input))
        return error_set(error, ERROR_BAD_INPUT, "report reads one profile; what is '%s'?",
                         words[!profile_options.input]);
    if (timeline) return show_timeline(words[0], error);
    SortKeys keys;
    g_auto(OpenProfile) open = {0};
    if (!sort_keys_parse(sort_list, &keys, error) ||
        !open_profile(&open, words[0], header_only ? "all" : NULL, error) ||
        !check_options(open.view.profile, keys, error))
        return ERROR_BAD_INPUT;
    if (keys & KEY_OBJECT && !profile_options.events)
        selection_prefer_data_event(&open.selection, open.view.profile);
    if (html_path) return write_page(&open, error);
    if (keys == KEY_CACHELINE && !header_only) return show_cachelines(&open, error);
    if (!header_only && profile_options_want_browser()) return browse(&open.view, keys, error);
    // The few events of the heap make sense side by side.
    if (profile_is_of_heap(open.view.profile) && !profile_options.events)
        selection_set_events(&open.selection, open.view.profile, (char *[]){"all", NULL}, NULL);
    if (!show(&open, keys, error)) return ERROR_BAD_INPUT;
    return open_profile_print(&open, error);
}

const Command cmd_report = {
    .name = "report",
    .arguments = "[FILE]",
    .summary = "Show which functions or lines of a profile have the most of an event",
    .rank = 30,
    .options = (const GOptionEntry *const[]){profile_input_options, profile_select_options,
                                             profile_time_options, profile_symbol_options, options,
                                             profile_inline_options, profile_output_options, NULL},
    .run = run,
};
