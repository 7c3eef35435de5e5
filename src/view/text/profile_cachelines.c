#include "view/text/profile_cachelines.h"

#include "analysis/explain/locations.h"
#include "analysis/fields.h"
#include "base/text.h"
#include "view/common/profile_words.h"
#include "view/text/profile_text.h"

#include <inttypes.h>

// What is shown unless the user gives --percent-limit.
enum { USUAL_LINES = 10, USUAL_USERS = 12 };
static const double usual_min_percent = 0.1;

static const CachelineUser *user_at(const Cacheline *line, guint index) {
    return &g_array_index(line->users, CachelineUser, index);
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static void print_totals(const ProfileView *view, const LineCosts *total) {
    profile_text_comment(
        view, "Total:   %s coherence-misses, %.0f%% of them from false sharing (estimated)",
        text_thousands(total->misses).text,
        percent_of(total->misses - total->true_misses, total->misses));
    if (!total->stall_cycles) return;
    const int cycles = profile_find_event(view->profile, "cycles");
    g_autofree char *share =
        cycles < 0
            ? g_strdup("")
            : g_strdup_printf(", %.1f%% of all cycles",
                              percent_of(total->stall_cycles,
                                         profile_event(view->profile, (uint32_t)cycles)->total));
    profile_text_comment(view, "         %s cycles of waiting for other cores%s (estimated)",
                         text_thousands(total->stall_cycles).text, share);
}

static bool has_one_object(const Cacheline *line) {
    for (guint i = 1; i < line->users->len; i++)
        if (user_at(line, i)->data != user_at(line, 0)->data) return false;
    return true;
}

static void print_title(const ProfileView *view, const Cachelines *cachelines,
                        const Cacheline *line) {
    const Palette *palette = view->palette;
    const double percent = cachelines_percent(cachelines, &line->costs);
    const uint32_t data = user_at(line, 0)->data;
    g_autofree char *object = data_object_text(view->profile, data),
                    *printable = text_printable(object);
    g_string_append_printf(view->out, "\n%s%6.2f%%%s  %s%s sharing%s of line 0x%" PRIx64 "%s%s%s\n",
                           heat_colour(palette, percent), percent, palette->reset, palette->bold,
                           line_costs_sharing(&line->costs), palette->reset, line->line->address,
                           data ? ": " : "", data ? printable : "",
                           data && !has_one_object(line) ? ", and other data" : "");
    g_string_append_printf(
        view->out, "         %s miss%s (%s false), %s stall cycles, %u thread%s\n",
        text_thousands(line->costs.misses).text, line->costs.misses == 1 ? "" : "es",
        text_thousands(line->costs.misses - line->costs.true_misses).text,
        text_thousands(line->costs.stall_cycles).text, line->thread_count,
        plural(line->thread_count));
}

static char *field_name(const Profile *profile, const CachelineUser *user) {
    return user->typed ? typed_access_name(profile, user->typed) : NULL;
}

static bool has_field_names(const Profile *profile, const Cacheline *line) {
    for (guint i = 0; i < line->users->len; i++) {
        g_autofree char *name = field_name(profile, user_at(line, i));
        if (name) return true;
    }
    return false;
}

static void add_user(const ProfileView *view, Grid *grid, const CachelineUser *user,
                     bool names_object, bool names_field) {
    const Profile *profile = view->profile;
    g_autofree char *thread = line_user_thread_text(profile, user->thread);
    g_autofree char *bytes = line_bytes_text(user->bytes);
    g_autofree char *location = location_describe(profile, user->location);
    g_autofree char *object = data_object_text(profile, user->data);
    grid_skip(grid, 1);
    grid_right(grid, "", "%s", text_thousands(user->costs.misses).text);
    grid_right(grid, "", "%s", text_thousands(user->costs.stall_cycles).text);
    grid_left(grid, "", "%s", line_use_kind_text(user->kind));
    grid_left(grid, view->palette->bold, "%s", bytes);
    if (user->data_offset == PROFILE_NO_OFFSET)
        grid_skip(grid, 1);
    else
        grid_right(grid, "", "+%" PRIu64, user->data_offset);
    if (names_object) grid_left(grid, "", "%s", object);
    g_autofree char *field = field_name(profile, user);
    if (names_field) grid_left(grid, "", "%s", field ? field : "");
    grid_left(grid, "", "%s", thread);
    grid_left(grid, view->palette->cyan, "%s", location);
    grid_end_line(grid);
}

static void print_users(const ProfileView *view, const Cacheline *line) {
    enum { OBJECT_WIDTH = 80 };
    const char *dim = view->palette->dim;
    const bool names_objects = !has_one_object(line),
               names_fields = has_field_names(view->profile, line);
    g_autoptr(Grid) grid = grid_new(view->palette);
    grid_allow_width(grid, OBJECT_WIDTH);
    grid_left(grid, dim, "#      ");
    grid_right(grid, dim, "Misses");
    grid_right(grid, dim, "Stall cycles");
    grid_left(grid, dim, "Access");
    grid_left(grid, dim, "Bytes");
    grid_right(grid, dim, "Offset");
    if (names_objects) grid_left(grid, dim, "Object");
    if (names_fields) grid_left(grid, dim, "Field");
    grid_left(grid, dim, "Thread");
    grid_left(grid, dim, "Source");
    grid_end_line(grid);
    const guint shown =
        view->has_min_percent ? line->users->len : MIN(line->users->len, USUAL_USERS);
    for (guint i = 0; i < shown; i++)
        add_user(view, grid, user_at(line, i), names_objects, names_fields);
    grid_print(grid, view->out);
    if (shown < line->users->len)
        profile_text_comment(view, "       %u more; --percent-limit 0 shows them.",
                             line->users->len - shown);
}

static bool has_unnamed_data(const Cacheline *line) {
    for (guint i = 0; i < line->users->len; i++)
        if (!user_at(line, i)->data) return true;
    return false;
}

void profile_text_cachelines(const ProfileView *view, const Cachelines *cachelines) {
    profile_text_origin_lines(view);
    print_totals(view, &cachelines->total);
    profile_text_remarks(view);
    LineCosts hidden = {0};
    guint hidden_count = 0;
    bool lacks_names = false;
    for (guint i = 0; i < cachelines->lines->len; i++) {
        const Cacheline *line = &g_array_index(cachelines->lines, Cacheline, i);
        if (cachelines_percent(cachelines, &line->costs) <
                (view->has_min_percent ? view->min_percent : usual_min_percent) ||
            (!view->has_min_percent && i >= USUAL_LINES)) {
            line_costs_add(&hidden, &line->costs);
            hidden_count++;
            continue;
        }
        print_title(view, cachelines, line);
        print_users(view, line);
        lacks_names |= has_unnamed_data(line);
    }
    g_string_append_c(view->out, '\n');
    if (!cachelines->total.misses && !cachelines->total.stall_cycles)
        profile_text_comment(view, "No thread took a cache line from another.");
    if (hidden_count)
        profile_text_comment(view,
                             "%s more line%s with %.2f%% in all; --percent-limit 0 shows them.",
                             text_thousands(hidden_count).text, plural(hidden_count),
                             cachelines_percent(cachelines, &hidden));
    if (cachelines->others.misses)
        profile_text_comment(view,
                             "%.2f%% is spread over lines too light to keep, with %s sharing; "
                             "'--sort line -e coherence-misses' shows the code.",
                             cachelines_percent(cachelines, &cachelines->others),
                             line_costs_sharing(&cachelines->others));
    if (lacks_names && view->profile->only_lines_have_data)
        profile_text_comment(view, "To name heap blocks and stacks too, record with --objects.");
}
