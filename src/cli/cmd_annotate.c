#include "analysis/function_search.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/profile_options.h"
#include "view/json/profile.h"
#include "view/text/profile_listing.h"
#include "view/text/profile_text.h"
#include "view/tui/browser.h"

#include <string.h>

enum { MAX_FUNCTIONS_SHOWN = 5 }; // of those that share a name
static const double default_min_percent = 10;

static char *symbol, *syntax_name;
static gboolean no_source, no_code, full, always_so;

static const GOptionEntry options[] = {
    {"symbol", 's', 0, G_OPTION_ARG_FILENAME, &symbol, "The function (default: the hottest ones)",
     "NAME"},
    {"dsos", 'd', 0, G_OPTION_ARG_FILENAME, &profile_options.filters.dsos,
     "Look for it in these shared objects only", "NAME,..."},
    {"no-source", 0, 0, G_OPTION_ARG_NONE, &no_source, "Show the instructions alone", NULL},
    {"no-asm", 0, 0, G_OPTION_ARG_NONE, &no_code, "Show the source lines alone, in order", NULL},
    {"full", 0, 0, G_OPTION_ARG_NONE, &full, "Show the cold parts of long functions too", NULL},
    {"disassembler-style", 'M', 0, G_OPTION_ARG_FILENAME, &syntax_name, "att (default) or intel",
     "STYLE"},
    {"source", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &always_so, "", NULL},
    {"print-line", 'l', G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &always_so, "", NULL},
    {"stdio2", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &profile_options.stdio, "", NULL},
    {0},
};

static bool check_options(char **words, GError **error) {
    if (words[0] && (words[1] || symbol))
        return error_set(error, ERROR_BAD_INPUT,
                         "annotate takes one function; quote a name that has spaces");
    if (no_source && no_code)
        return error_set(error, ERROR_BAD_INPUT, "--no-source and --no-asm leave nothing to show");
    if (syntax_name && strcmp(syntax_name, "att") != 0 && strcmp(syntax_name, "intel") != 0)
        return error_set(error, ERROR_BAD_INPUT, "-M takes att or intel, not '%s'", syntax_name);
    if (words[0]) symbol = words[0];
    return true;
}

static bool show(const ProfileView *view, const GArray *functions, ListingOptions how,
                 GError **error) {
    bool is_json = profile_options.json;
    guint count =
        symbol && !is_json && !full ? MIN(functions->len, MAX_FUNCTIONS_SHOWN) : functions->len;
    json_auto_t *listings = json_array();
    if (!is_json) profile_text_heading(view);
    for (guint i = 0; i < count; i++) {
        g_autoptr(Listing) listing =
            listing_new(view->profile, view->selection, g_array_index(functions, uint32_t, i),
                        how.syntax, error);
        if (!listing) return false;
        if (is_json)
            json_array_append_new(listings, profile_json_listing(view, listing));
        else
            profile_text_listing(view, listing, &how.style);
    }
    if (is_json) {
        json_t *document = profile_json_heading(view);
        json_object_set(document, "functions", listings);
        profile_json_print(view, document);
    } else if (count < functions->len) {
        profile_text_comment(view, "%u colder functions also match; --full shows them.",
                             functions->len - count);
    } else if (!count) {
        profile_text_comment(view, "Nothing was counted.");
    }
    return true;
}

static int run(char **words, GError **error) {
    g_auto(OpenProfile) open = {0};
    if (!check_options(words, error) || !open_profile(&open, NULL, NULL, error))
        return ERROR_BAD_INPUT;
    double min_percent = open.view.has_min_percent ? open.view.min_percent : default_min_percent;
    g_autoptr(GArray) functions =
        symbol ? functions_named(open.view.profile, &open.selection, symbol, error)
               : functions_hottest(open.view.profile, &open.selection, min_percent, error);
    if (!functions) return ERROR_BAD_INPUT;
    ListingOptions how = {{no_source, no_code, full},
                          g_strcmp0(syntax_name, "intel") == 0 ? SYNTAX_INTEL : SYNTAX_DEFAULT};
    if (functions->len && profile_options_want_browser())
        return browse_functions(&open.view, functions, how, error) ? 0 : ERROR_BAD_INPUT;
    if (!show(&open.view, functions, how, error)) return ERROR_BAD_INPUT;
    return open_profile_print(&open, error);
}

const Command cmd_annotate = {
    .name = "annotate",
    .arguments = "[SYMBOL]",
    .summary = "Show a function's source and instructions with their counts",
    .rank = 31,
    .options =
        (const GOptionEntry *const[]){profile_input_options, profile_select_options,
                                      profile_time_options, options, profile_output_options, NULL},
    .run = run,
};
