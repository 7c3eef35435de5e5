#include "base/distinct_names.h"

#include "base/short_name.h"

#include <stdint.h>
#include <string.h>

// A detail may lengthen a name to this, which leaves room for a report's numbers on a wide
// terminal. Past it, a digest tells the names apart.
enum { MAX_DETAILED_LENGTH = 90 };

typedef struct {
    const char *full;
    const char *text; // interned, so equal texts are one pointer
    unsigned details;
} DistinctName;

struct DistinctNames {
    GHashTable *by_full; // DistinctName
    GStringChunk *texts;
    bool is_settled;
};

DistinctNames *distinct_names_new(void) {
    DistinctNames *names = g_new0(DistinctNames, 1);
    names->by_full = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    names->texts = g_string_chunk_new(1 << 16);
    return names;
}

void distinct_names_free(DistinctNames *names) {
    if (!names) return;
    g_hash_table_unref(names->by_full);
    g_string_chunk_free(names->texts);
    g_free(names);
}

void distinct_names_add(DistinctNames *names, const char *full) {
    if (!full || g_hash_table_contains(names->by_full, full)) return;
    DistinctName name = {.full = full};
    g_hash_table_insert(names->by_full, (char *)full, g_memdup2(&name, sizeof name));
    names->is_settled = false;
}

static const char *text_with(DistinctNames *names, const DistinctName *name, unsigned details) {
    g_autofree char *text = short_name(name->full, details);
    return g_string_chunk_insert_const(names->texts, text);
}

static int compare_texts(const void *first, const void *second) {
    uintptr_t a = (uintptr_t)(*(DistinctName *const *)first)->text;
    uintptr_t b = (uintptr_t)(*(DistinctName *const *)second)->text;
    return (a > b) - (a < b);
}

// Beside a digest, a template's parameters would only repeat its arguments.
static unsigned with_detail(unsigned details, unsigned detail) {
    bool drops_parameters = detail == NAME_DIGEST && details & NAME_FIRST_ARGUMENT;
    return (drops_parameters ? details & ~(unsigned)NAME_PARAMETERS : details) | detail;
}

// Gives a detail to names that have one text, unless it is the same in them all.
static void try_detail(DistinctNames *names, DistinctName **alike, guint count, unsigned detail) {
    g_autofree const char **texts = g_new(const char *, count);
    bool differ = false;
    for (guint i = 0; i < count; i++) {
        texts[i] = text_with(names, alike[i], with_detail(alike[i]->details, detail));
        differ |= texts[i] != texts[0];
    }
    for (guint i = 0; differ && i < count; i++) {
        if (detail != NAME_DIGEST && strlen(texts[i]) > MAX_DETAILED_LENGTH) continue;
        alike[i]->text = texts[i];
        alike[i]->details = with_detail(alike[i]->details, detail);
    }
}

// Returns whether any names were alike. After the last detail, those get their full names.
static bool separate(DistinctNames *names, GPtrArray *all, unsigned detail) {
    g_ptr_array_sort(all, compare_texts);
    DistinctName **sorted = (DistinctName **)all->pdata;
    bool any = false;
    for (guint first = 0, end; first < all->len; first = end) {
        for (end = first + 1; end < all->len && sorted[end]->text == sorted[first]->text;) end++;
        if (end - first == 1) continue;
        any = true;
        if (detail <= NAME_LAST_DETAIL) try_detail(names, sorted + first, end - first, detail);
        for (guint i = first; detail > NAME_LAST_DETAIL && i < end; i++)
            sorted[i]->text = g_string_chunk_insert_const(names->texts, sorted[i]->full);
    }
    return any;
}

static void settle(DistinctNames *names) {
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, names->by_full);
    for (DistinctName *name; g_hash_table_iter_next(&each, NULL, (void **)&name);) {
        *name = (DistinctName){name->full, text_with(names, name, 0), 0};
        g_ptr_array_add(all, name);
    }
    for (unsigned detail = 1; separate(names, all, detail);)
        if (detail <= NAME_LAST_DETAIL) detail *= 2;
    names->is_settled = true;
}

const char *distinct_names_get(DistinctNames *names, const char *full) {
    const DistinctName *name = full ? g_hash_table_lookup(names->by_full, full) : NULL;
    if (name && !names->is_settled) settle(names);
    return name ? name->text : full;
}
