#include "base/error.h"
#include "cli/command.h"
#include "cli/profile_options.h"
#include "profile/file_write.h"
#include "view/html/diff_page.h"
#include "view/json/profile.h"
#include "view/text/profile_diff.h"

static char *sort_list, *html_path;

static const GOptionEntry options[] = {
    {"sort", 's', 0, G_OPTION_ARG_FILENAME, &sort_list,
     "Compare by symbol (default), inlined, line, file, dso or command", "KEY,..."},
    {"html", 0, 0, G_OPTION_ARG_FILENAME, &html_path,
     "Write a page with a differential flame graph", "FILE"},
    {0},
};

static bool choose_event(OpenProfile *old, OpenProfile *new, GError **error) {
    if (new->selection.event_count > 1)
        return error_set(error, ERROR_BAD_INPUT, "diff compares one event at a time");
    if (profile_options.events || diff_choose_common_event(old->view.profile, &old->selection,
                                                           new->view.profile, &new->selection))
        return true;
    return error_set(
        error, ERROR_BAD_INPUT,
        "the profiles have no event in common; 'misscope report --header-only -i FILE' "
        "lists a profile's events");
}

static bool open_side(OpenProfile *open, const char *path, bool is_new, GError **error) {
    if (open_profile_to_compare(open, path, is_new, error)) return true;
    if (open->view.profile) g_prefix_error(error, "%s: ", path);
    return false;
}

// `paths` are those of the two profiles, and end with NULL.
static int write_page(const OpenProfile *old, const OpenProfile *new, const char *const *paths,
                      GError **error) {
    if (sort_list || profile_options.json || profile_options.stdio)
        return error_set(error, ERROR_BAD_INPUT,
                         "--html goes with -e, --percent-limit and the filters only; the page "
                         "compares both functions and lines");
    g_autoptr(Output) output =
        output_open(html_path, &(OutputPlan){FILE_PAGE, .inputs = paths}, error);
    if (!output) return ERROR_BAD_INPUT;
    const Profile *profiles[] = {old->view.profile, new->view.profile};
    for (size_t i = 0; i < G_N_ELEMENTS(profiles); i++) {
        output_add_source(output, paths[i]);
        if (!profiles[i]->omits_sources) output_add_profile_sources(output, profiles[i]);
    }
    g_autoptr(GString) page =
        diff_page_new((DiffSide){old->view.profile, &old->selection},
                      (DiffSide){new->view.profile, &new->selection}, new->view.min_percent, error);
    if (!page) return ERROR_BAD_INPUT;
    return output_write(output, page->str, page->len, error) ? 0 : ERROR_FAILED;
}

static int run(char **words, GError **error) {
    guint count = g_strv_length(words);
    if (count != 0 && count != 2)
        return error_set(error, ERROR_BAD_INPUT, "diff needs two profiles, OLD and NEW, not %u",
                         count);
    const char *paths[] = {count ? words[0] : PROFILE_DEFAULT_PATH ".old",
                           count ? words[1] : PROFILE_DEFAULT_PATH, NULL};
    SortKeys keys;
    g_auto(OpenProfile) old = {0};
    g_auto(OpenProfile) new = {0};
    if (!sort_keys_parse(sort_list, &keys, error) || !open_side(&old, paths[0], false, error) ||
        !open_side(&new, paths[1], true, error) || !choose_event(&old, &new, error))
        return ERROR_BAD_INPUT;
    if (html_path) return write_page(&old, &new, paths, error);
    g_autoptr(GArray) rows =
        diff_profiles((DiffSide){old.view.profile, &old.selection},
                      (DiffSide){new.view.profile, &new.selection}, keys, error);
    if (!rows) return ERROR_BAD_INPUT;
    open_profile_limit_for_terminal(&new, 0.01);
    ProfileView before = old.view;
    before.out = new.view.out;
    if (profile_options.json)
        profile_json_print(&new.view, profile_json_diff(&before, &new.view, rows));
    else
        profile_text_diff(&before, &new.view, rows, keys);
    return open_profile_print(&new, error);
}

const Command cmd_diff = {
    .name = "diff",
    .arguments = "[OLD NEW]",
    .summary = "Show what changed between two profiles\n\n"
               "By default these are the last two recorded: misscope.prof.old and misscope.prof.",
    .rank = 32,
    .options = (const GOptionEntry *const[]){profile_select_options, profile_time_options,
                                             profile_symbol_options, options,
                                             profile_output_options, NULL},
    .run = run,
};
