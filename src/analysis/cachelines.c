#include "analysis/cachelines.h"

#include "analysis/explain/locations.h"
#include "analysis/fields.h"
#include "base/error.h"
#include "base/numbers.h"

#include <string.h>

enum { LINE_BYTES_BITS = 8 * sizeof(LineBytes) };
_Static_assert((int)CPU_MAX_LINE_BYTES <= LINE_BYTES_BITS, "each byte of a line has a bit");

LineBytes line_use_bytes(const ProfileLineUse *use) {
    if (!use->size_bytes || use->offset >= LINE_BYTES_BITS) return 0;
    return ~(LineBytes)0 >> (LINE_BYTES_BITS - MIN(use->size_bytes, LINE_BYTES_BITS))
                                << use->offset;
}

bool line_bytes_take_range(LineBytes *bytes, unsigned *first, unsigned *last) {
    if (!*bytes) return false;
    unsigned at = 0;
    while (!(*bytes >> at & 1)) at++;
    for (*first = at; at < LINE_BYTES_BITS && *bytes >> at & 1; at++) *bytes ^= (LineBytes)1 << at;
    *last = at - 1;
    return true;
}

char *line_bytes_text(LineBytes bytes) {
    enum { MAX_RANGES = 4 };
    GString *text = g_string_new(NULL);
    for (unsigned i = 0, first, last;
         i < MAX_RANGES && line_bytes_take_range(&bytes, &first, &last); i++) {
        g_string_append_printf(text, "%s%u", i ? "," : "", first);
        if (last > first) g_string_append_printf(text, "-%u", last);
    }
    if (bytes) g_string_append(text, ",...");
    return g_string_free(text, FALSE);
}

const char *line_costs_sharing(const LineCosts *costs) {
    if (!costs->misses) return "unknown";
    const double true_percent = percent_of(costs->true_misses, costs->misses);
    return true_percent <= 10 ? "false" : true_percent >= 90 ? "true" : "mixed";
}

double cachelines_percent(const Cachelines *cachelines, const LineCosts *costs) {
    return cachelines->total.stall_cycles
               ? percent_of(costs->stall_cycles, cachelines->total.stall_cycles)
               : percent_of(costs->misses, cachelines->total.misses);
}

// Code that has no line is told apart by its function.
static int compare_identities(const void *left, const void *right) {
    const CachelineUser *a = left, *b = right;
    int order = COMPARE(a->thread, b->thread);
    if (!order) order = COMPARE(a->location.function, b->location.function);
    if (!order) order = COMPARE(a->location.file, b->location.file);
    if (!order) order = COMPARE(a->location.line, b->location.line);
    return order ? order : COMPARE(a->data, b->data);
}

static int compare_costs(const LineCosts *a, const LineCosts *b) {
    int order = COMPARE(b->stall_cycles, a->stall_cycles);
    return order ? order : COMPARE(b->misses, a->misses);
}

static int compare_users(const void *left, const void *right) {
    return compare_costs(&((const CachelineUser *)left)->costs,
                         &((const CachelineUser *)right)->costs);
}

static int compare_lines(const void *left, const void *right) {
    return compare_costs(&((const Cacheline *)left)->costs, &((const Cacheline *)right)->costs);
}

static LineBytes lowest_byte(LineBytes bytes) {
    return bytes & -bytes;
}

static void absorb(CachelineUser *sum, const CachelineUser *part) {
    if (lowest_byte(part->bytes) < lowest_byte(sum->bytes)) {
        sum->data_offset = part->data_offset;
        sum->typed = part->typed;
    }
    sum->kind |= part->kind;
    sum->bytes |= part->bytes;
    line_costs_add(&sum->costs, &part->costs);
}

// Joins the uses of one source line, which may be several instructions at several offsets.
static void merge_users(Cacheline *line) {
    g_array_sort(line->users, compare_identities);
    CachelineUser *users = (CachelineUser *)(void *)line->users->data;
    guint count = 0;
    for (guint i = 0; i < line->users->len; i++) {
        line->thread_count += !count || users[count - 1].thread != users[i].thread;
        if (count && !compare_identities(&users[count - 1], &users[i]))
            absorb(&users[count - 1], &users[i]);
        else
            users[count++] = users[i];
    }
    g_array_sort(g_array_set_size(line->users, count), compare_users);
}

static bool is_selected(const Cacheline *line, const Selection *selection) {
    for (guint i = 0; i < line->users->len; i++) {
        const CachelineUser *user = &g_array_index(line->users, CachelineUser, i);
        if (selection_has_thread(selection, user->thread) &&
            selection_has_function(selection, user->location.function))
            return true;
    }
    return false;
}

static void clear_line(void *line) {
    g_array_unref(((Cacheline *)line)->users);
}

// Returns a Cacheline for each of the profile's, by id. That of row 0 has no users.
static Cacheline *gather_uses(const Profile *profile, LineCosts *total) {
    Cacheline *lines = g_new(Cacheline, profile->cachelines.count);
    for (uint32_t id = 0; id < profile->cachelines.count; id++)
        lines[id] = (Cacheline){profile_cacheline(profile, id),
                                .users = g_array_new(FALSE, FALSE, sizeof(CachelineUser))};
    for (uint32_t id = 0; id < profile->line_uses.count; id++) {
        const ProfileLineUse *use = profile_line_use(profile, id);
        line_costs_add(total, &use->costs);
        line_costs_add(&lines[use->cacheline].costs, &use->costs);
        if (!use->cacheline) continue;
        CachelineUser user = {use->thread, location_of_instruction(profile, use->instruction),
                              use->data,   use->data_offset,
                              use->kind,   line_use_bytes(use),
                              use->costs,  typed_access_of(profile, use->instruction)};
        g_array_append_val(lines[use->cacheline].users, user);
    }
    return lines;
}

Cachelines *cachelines_new(Profile *profile, const Selection *selection, GError **error) {
    if (!profile_load(profile,
                      PROFILE_CACHELINES | PROFILE_TYPES | PROFILE_INSTRUCTIONS | PROFILE_LOCATIONS,
                      NULL, 0, error))
        return NULL;
    if (profile->line_uses.count == 1 && profile_find_event(profile, "coherence-misses") < 0) {
        error_set(
            error, ERROR_BAD_INPUT,
            "the profile has no coherence-misses, so it does not say which cache lines threads "
            "contend for; record it with 'misscope record --source simulated', without -e");
        return NULL;
    }
    Cachelines *cachelines = g_new0(Cachelines, 1);
    cachelines->lines = g_array_new(FALSE, FALSE, sizeof(Cacheline));
    g_array_set_clear_func(cachelines->lines, clear_line);
    g_autofree Cacheline *all = gather_uses(profile, &cachelines->total);
    cachelines->others = all[0].costs;
    for (Cacheline *line = all; line < all + profile->cachelines.count; line++) {
        merge_users(line);
        if (is_selected(line, selection))
            g_array_append_vals(cachelines->lines, line, 1);
        else
            clear_line(line);
    }
    g_array_sort(cachelines->lines, compare_lines);
    return cachelines;
}

void cachelines_free(Cachelines *cachelines) {
    g_array_unref(cachelines->lines);
    g_free(cachelines);
}
