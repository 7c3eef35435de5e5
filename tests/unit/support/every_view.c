#include "every_view.h"
#include "format/callgrind/write.h"

#include "analysis/flame.h"
#include "view/common/palette.h"
#include "view/json/profile.h"
#include "view/text/profile_diff.h"
#include "view/text/profile_listing.h"
#include "view/text/profile_report.h"
#include "view/text/profile_text.h"
#include "view/text/profile_tree.h"

static void run_reports(const ProfileView *view, CallTree *tree) {
    static const SortKeys keys[] = {KEY_SYMBOL, KEY_LINE, KEY_ADDRESS | KEY_THREAD, KEY_OBJECT};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_autoptr(Rows) rows = rows_new(view->profile, view->selection, keys[i], NULL);
        ReportStyle style = {.tree = i ? NULL : tree, .direction = TREE_CALLERS};
        profile_text_rows(view, rows, &style);
        style.direction = TREE_CALLEES;
        profile_json_print(view, profile_json_rows(view, rows, &style));
    }
    profile_text_whole_tree(view, tree);
    DiffSide side = {view->profile, view->selection};
    g_autoptr(GArray) changes = diff_profiles(side, side, KEY_LINE, NULL);
    profile_text_diff(view, view, changes, KEY_LINE);
}

static void run_listings(const ProfileView *view) {
    for (uint32_t function = 0; function < MIN(view->profile->functions.count, 8); function++) {
        g_autoptr(Listing) listing =
            listing_new(view->profile, view->selection, function, SYNTAX_DEFAULT, NULL);
        if (!listing) return;
        profile_text_listing(view, listing, &(ListingStyle){0});
        profile_json_print(view, profile_json_listing(view, listing));
    }
}

static void run_exports(const ProfileView *view) {
    Profile *profile = view->profile;
    g_autoptr(GArray) frames = flame_frames(profile, view->selection, 0.1, NULL);
    folded_write(profile, &(FlameStacks){0, frames}, view->out, NULL);
    speedscope_write(profile, &(FlameStacks){0, frames}, 1, view->out, NULL);
    callgrind_write(profile, profile_every_event(), profile->events.count, DIALECT_CALLGRIND,
                    view->out, NULL);
}

void run_every_view(Profile *profile) {
    if (!load_whole_profile(profile)) return;
    g_auto(Selection) selection = {.event_count = 1};
    g_autoptr(GString) out = g_string_new(NULL);
    ProfileView view = {profile, &selection, palette_for(-1), .is_unicode = true, .out = out};
    g_autoptr(CallTree) tree = call_tree_new(profile, &selection, NULL);
    profile_text_heading(&view);
    run_reports(&view, tree);
    run_listings(&view);
    run_exports(&view);
}
