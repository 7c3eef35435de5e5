
#include "view/text/event_list.h"

#include "base/text.h"
#include "view/text/grid.h"

static const char *const titles[] = {
    [EVENT_HARDWARE] = "Hardware events",   [EVENT_CACHE] = "Hardware cache events",
    [EVENT_SOFTWARE] = "Software events",   [EVENT_TIME] = "Times of the run",
    [EVENT_TRACEPOINT] = "Tracepoints",     [EVENT_PMU] = "Events that the kernel's PMUs name",
    [EVENT_VENDOR] = "The vendor's events", [EVENT_SIMULATED] = "Simulated events",
};

// A reason that every entry has is given once, under the title.
static bool share_a_reason(const CatalogueEntry *entries, guint count) {
    for (guint i = 0; i < count; i++)
        if (!entries[i].unavailable || !g_str_equal(entries[i].unavailable, entries[0].unavailable))
            return false;
    return true;
}

static void print_remedies(GString *out, const CatalogueEntry *entries, guint count) {
    for (guint i = 0; i < count; i++)
        if (entries[i].remedy) {
            g_string_append_printf(out, "  To count what was refused, %s.\n", entries[i].remedy);
            return;
        }
}

static void print_kind(GString *out, const CatalogueEntry *entries, guint count,
                       const Palette *colour) {
    bool one_reason = share_a_reason(entries, count);
    g_autofree char *reason = one_reason ? text_printable(entries->unavailable) : NULL;
    g_string_append_printf(out, "%s%s%s%s%s%s\n", out->len ? "\n" : "", colour->bold,
                           titles[entries->kind], colour->reset, reason ? ": " : "",
                           reason ? reason : "");
    print_remedies(out, entries, count);
    g_autoptr(Grid) grid = grid_new(colour);
    for (const CatalogueEntry *entry = entries; entry < entries + count; entry++) {
        const char *tint = entry->unavailable ? colour->dim : "";
        grid_left(grid, tint, "  %s", entry->name);
        grid_left(grid, entry->unavailable ? tint : colour->green, "%s",
                  entry->unavailable ? "not here"
                  : entry->caveat    ? entry->caveat
                                     : "works");
        g_autoptr(GString) text = g_string_new(entry->description);
        if (entry->alias) g_string_append_printf(text, "; also called %s", entry->alias);
        if (entry->unavailable && !one_reason)
            g_string_append_printf(text, "%s(%s)", text->len ? " " : "", entry->unavailable);
        if (text->len) grid_left(grid, tint, "%s", text->str);
        grid_end_line(grid);
    }
    grid_print(grid, out);
}

void event_list_table(GString *out, const GArray *entries, const Palette *colour) {
    const CatalogueEntry *all = (const CatalogueEntry *)entries->data;
    for (guint first = 0, end = 0; first < entries->len; first = end) {
        while (end < entries->len && all[end].kind == all[first].kind) end++;
        print_kind(out, all + first, end - first, colour);
    }
}
