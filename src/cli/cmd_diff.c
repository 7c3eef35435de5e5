#include "base/error.h"
#include "cli/command.h"
#include "cli/profile_options.h"
#include "profile/file_write.h"
#include "view/json/profile.h"
#include "view/text/profile_diff.h"

static char *sort_list;

static const GOptionEntry options[] = {
    {"sort", 's', 0, G_OPTION_ARG_FILENAME, &sort_list,
     "Compare by symbol (default), inlined, line, file, dso or command", "KEY,..."},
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

static int run(char **words, GError **error) {
    guint count = g_strv_length(words);
    if (count != 0 && count != 2)
        return error_set(error, ERROR_BAD_INPUT, "diff needs two profiles, OLD and NEW, not %u",
                         count);
    SortKeys keys;
    g_auto(OpenProfile) old = {0};
    g_auto(OpenProfile) new = {0};
    if (!sort_keys_parse(sort_list, &keys, error) ||
        !open_side(&old, count ? words[0] : PROFILE_DEFAULT_PATH ".old", false, error) ||
        !open_side(&new, count ? words[1] : PROFILE_DEFAULT_PATH, true, error) ||
        !choose_event(&old, &new, error))
        return ERROR_BAD_INPUT;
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
