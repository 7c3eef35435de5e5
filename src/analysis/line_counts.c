#include "analysis/line_counts.h"

#include "analysis/selection.h"
#include "analysis/source_text.h"

#include <string.h>

// Generated sources can have lines of megabytes.
enum { MAX_TEXT_BYTES = 1000 };

// Its names belong to the profile.
typedef struct {
    const char *symbol, *path;
    uint32_t file, line, site;
} SiteOfLine;

static int compare_lines(const void *first, const void *second) {
    const SiteOfLine *a = first, *b = second;
    int order = a->symbol == b->symbol ? 0 : strcmp(a->symbol, b->symbol);
    if (!order && a->path != b->path) order = strcmp(a->path, b->path);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

static GArray *sites_by_line(const Profile *profile) {
    GArray *sites = g_array_new(false, false, sizeof(SiteOfLine));
    for (uint32_t id = 1; id < profile->sites.count; id++) {
        const ProfileInstruction *instruction =
            profile_instruction(profile, profile_site(profile, id)->instruction);
        const ProfileLocation *at = profile_location(profile, instruction->location);
        SiteOfLine site = {profile_function(profile, instruction->function)->name,
                           profile_file(profile, at->file)->path, at->file, at->line, id};
        if (at->file && at->line) g_array_append_val(sites, site);
    }
    g_array_sort(sites, compare_lines);
    return sites;
}

GVariant *line_counts_of(Profile *profile, char *const *events, uint64_t entries, GError **error) {
    uint32_t ids[PROFILE_MAX_EVENTS], count = 0;
    for (; events[count]; count++) {
        int id = profile_find_event(profile, events[count]);
        g_assert(id >= 0);
        ids[count] = (uint32_t)id;
    }
    if (!profile_load(profile, PROFILE_SITES | PROFILE_INSTRUCTIONS | PROFILE_LOCATIONS, ids, count,
                      error))
        return NULL;
    g_autoptr(GArray) sites = sites_by_line(profile);
    SourceTexts texts;
    source_texts_init(&texts, profile);
    GVariantBuilder all;
    g_variant_builder_init(&all, G_VARIANT_TYPE(LINE_COUNTS_TYPE));
    for (guint next = 0; next < sites->len;) {
        const SiteOfLine *first = &g_array_index(sites, SiteOfLine, next);
        g_autofree double *costs = g_new0(double, count);
        for (; next < sites->len &&
               compare_lines(first, &g_array_index(sites, SiteOfLine, next)) == 0;
             next++)
            for (uint32_t i = 0; i < count; i++)
                costs[i] +=
                    (double)profile_cost(&profile->sites,
                                         g_array_index(sites, SiteOfLine, next).site, ids[i]) /
                    (double)entries;
        const char *text = source_text_line(source_texts_get(&texts, first->file), first->line);
        g_autofree char *start = g_strndup(text ? text : "", MAX_TEXT_BYTES);
        g_variant_builder_add(
            &all, "(^ay^ayu^ay@ad)", first->symbol, first->path, first->line, start,
            g_variant_new_fixed_array(G_VARIANT_TYPE_DOUBLE, costs, count, sizeof(double)));
    }
    source_texts_clear(&texts);
    return g_variant_ref_sink(g_variant_builder_end(&all));
}

typedef struct {
    const char *symbol, *file, *text;
    uint32_t number;
    double cost;
} CountedLine;

static CountedLine line_at(GVariant *counts, size_t index, size_t event) {
    CountedLine line;
    g_autoptr(GVariant) costs = NULL;
    g_variant_get_child(counts, index, "(^&ay^&ayu^&ay@ad)", &line.symbol, &line.file, &line.number,
                        &line.text, &costs);
    g_variant_get_child(costs, event, "d", &line.cost);
    return line;
}

static GArray *lines_of(GVariant *counts, const char *symbol, size_t event) {
    size_t first = 0, count = g_variant_n_children(counts);
    for (size_t end = count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (strcmp(line_at(counts, middle, event).symbol, symbol) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    GArray *lines = g_array_new(false, false, sizeof(CountedLine));
    for (size_t i = first; i < count; i++) {
        CountedLine line = line_at(counts, i, event);
        if (strcmp(line.symbol, symbol) != 0) break;
        g_array_append_val(lines, line);
    }
    return lines;
}

// What makes a line the same on both sides: its file, and its text without the indent, or else its
// number. `seen` counts those, to tell equal lines apart.
static char *identity_of(const CountedLine *line, GHashTable *seen) {
    const char *file = path_base_name(line->file), *text = line->text + strspn(line->text, " \t");
    char *key = *text ? g_strconcat(file, "\n", text, NULL)
                      : g_strdup_printf("%s\n\n%u", file, line->number);
    guint earlier = GPOINTER_TO_UINT(g_hash_table_lookup(seen, key));
    char *identity = g_strdup_printf("%u\n%s", earlier, key);
    g_hash_table_replace(seen, key, GUINT_TO_POINTER(earlier + 1));
    return identity;
}

// For each new line, 1 more than the index of the old line that it matches, or 0.
static guint *match_lines(const GArray *old, const GArray *new) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                          places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < old->len; i++)
        g_hash_table_insert(places, identity_of(&g_array_index(old, CountedLine, i), seen),
                            GUINT_TO_POINTER(i + 1));
    g_hash_table_remove_all(seen);
    guint *matches = g_new0(guint, new->len + 1);
    for (guint i = 0; i < new->len; i++) {
        g_autofree char *identity = identity_of(&g_array_index(new, CountedLine, i), seen);
        matches[i] = GPOINTER_TO_UINT(g_hash_table_lookup(places, identity));
    }
    return matches;
}

// As in a diff, an old line that has no match stands after the line that came before it.
static void add_gone_lines(GArray *changes, const GArray *old, guint first,
                           const bool *is_matched) {
    for (guint i = first; i < old->len && !is_matched[i]; i++) {
        const CountedLine *line = &g_array_index(old, CountedLine, i);
        LineChange change = {line->file, line->text, .old_line = line->number, .old = line->cost};
        g_array_append_val(changes, change);
    }
}

GArray *line_counts_changes(GVariant *old, GVariant *new, const char *symbol, size_t event) {
    g_autoptr(GArray) before = lines_of(old, symbol, event), after = lines_of(new, symbol, event);
    g_autofree guint *matches = match_lines(before, after);
    g_autofree bool *is_matched = g_new0(bool, before->len + 1);
    for (guint i = 0; i < after->len; i++)
        if (matches[i]) is_matched[matches[i] - 1] = true;
    GArray *changes = g_array_new(false, false, sizeof(LineChange));
    add_gone_lines(changes, before, 0, is_matched);
    for (guint i = 0; i < after->len; i++) {
        const CountedLine *line = &g_array_index(after, CountedLine, i);
        CountedLine match =
            matches[i] ? g_array_index(before, CountedLine, matches[i] - 1) : (CountedLine){0};
        LineChange change = {line->file,   line->text, match.number,
                             line->number, match.cost, line->cost};
        g_array_append_val(changes, change);
        if (matches[i]) add_gone_lines(changes, before, matches[i], is_matched);
    }
    return changes;
}
