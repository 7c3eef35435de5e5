#include "analysis/listing_source.h"

#include "base/numbers.h"

enum { CONTEXT_LINES = 2 };

typedef struct {
    ListingStore *store;
    GArray *rows;
    GPtrArray *notes;
} SourceRows;

// The function's own file comes first.
static int compare_lines(const void *first, const void *second, void *own_file) {
    const ListingRow *a = *(ListingRow *const *)first, *b = *(ListingRow *const *)second;
    uint32_t own = GPOINTER_TO_UINT(own_file);
    if (a->file == b->file) return COMPARE(a->line, b->line);
    if (a->file == own || b->file == own) return a->file == own ? -1 : 1;
    return COMPARE(a->file, b->file);
}

static void append_line(SourceRows *lines, uint32_t file, uint32_t line) {
    GArray *rows = lines->rows;
    const ListingRow *last = rows->len ? listing_row(rows, rows->len - 1) : NULL;
    if (last && last->file == file && last->line + 1 < line) {
        ListingRow gap = listing_store_blank_row(lines->store, LISTING_GAP);
        gap.file = file;
        g_array_append_val(rows, gap);
    }
    ListingRow row = listing_store_blank_row(lines->store, LISTING_SOURCE);
    row.file = file;
    row.line = line;
    row.text = source_text_line(listing_store_source(lines->store, file), line);
    g_array_append_val(rows, row);
}

// Appends the lines that there is text for, from `first` to before `end`.
static void append_context(SourceRows *lines, uint32_t file, uint64_t first, uint64_t end) {
    end = MIN(end, listing_store_source(lines->store, file)->lines->len + 1UL);
    for (uint64_t line = first; line < end; line++) append_line(lines, file, (uint32_t)line);
}

// Appends the context after the line of `last`, the context before that of `next`, and then that
// line itself. Either may be NULL.
static void advance(SourceRows *lines, const ListingRow *last, const ListingRow *next) {
    bool same_file = last && next && last->file == next->file;
    uint64_t shown_up_to = last && last->line ? last->line + 1UL + CONTEXT_LINES : 1;
    if (last && last->line)
        append_context(lines, last->file, last->line + 1UL,
                       same_file ? MIN(shown_up_to, next->line) : shown_up_to);
    if (!next) return;
    uint64_t first = next->line > CONTEXT_LINES ? next->line - CONTEXT_LINES : 1;
    append_context(lines, next->file, same_file ? MAX(first, shown_up_to) : first, next->line);
    append_line(lines, next->file, next->line);
}

static void add_instruction(SourceRows *lines, const ListingRow *instruction) {
    ListingRow *line = listing_row(lines->rows, lines->rows->len - 1);
    listing_store_add_costs(lines->store, line->costs, instruction->costs);
    if (instruction->inlined) line->inlined = instruction->inlined;
    for (guint i = 0; instruction->targets && i < instruction->targets->len; i++) {
        ListingTarget call = g_array_index(instruction->targets, ListingTarget, i);
        call.address = 0;
        if (call.cost) listing_row_add_target(line, call);
    }
}

static void add_note(SourceRows *lines, const Profile *profile, uint32_t file, bool is_own) {
    SourceState state = listing_store_source(lines->store, file)->state;
    const char *says = NULL;
    if (state == SOURCE_CHANGED)
        says = "has changed since the recording; its lines are shown as they were then.";
    else if (state == SOURCE_UNCHECKED)
        says = "is shown as it is now: the profile cannot tell whether it has changed.";
    else if (state == SOURCE_OMITTED && is_own)
        says = "is left out, as the profile was recorded with --no-source.";
    else if (state == SOURCE_MISSING && is_own)
        says = "is neither in the profile nor on this machine.";
    if (says && file)
        g_ptr_array_add(lines->notes,
                        g_strdup_printf("%s %s", profile_file(profile, file)->path, says));
}

GArray *listing_source_new(ListingStore *store, const Profile *profile, uint32_t function,
                           const GArray *measured, GPtrArray *notes) {
    SourceRows *lines = &(SourceRows){store, listing_rows_new(), notes};
    uint32_t own_file = profile_function(profile, function)->file;
    g_autoptr(GPtrArray) by_line = g_ptr_array_new();
    for (guint i = 0; i < measured->len; i++) g_ptr_array_add(by_line, listing_row(measured, i));
    g_ptr_array_sort_with_data(by_line, compare_lines, GUINT_TO_POINTER(own_file));
    const ListingRow *last = NULL;
    bool has_lines = false;
    for (guint i = 0; i < by_line->len; i++) {
        const ListingRow *row = by_line->pdata[i];
        if (!last || last->file != row->file) add_note(lines, profile, row->file, !last);
        if (!last || last->file != row->file || last->line != row->line) advance(lines, last, row);
        add_instruction(lines, row);
        has_lines |= row->line != 0;
        last = row;
    }
    advance(lines, last, NULL);
    if (!has_lines && profile_function_is_in_kernel(profile, function))
        g_ptr_array_add(lines->notes, g_strdup("The kernel's lines come from a vmlinux with "
                                               "debug information, and a module has none."));
    else if (!has_lines)
        g_ptr_array_add(lines->notes,
                        g_strdup("There are no source lines for this function: build with -g, or "
                                 "install its debug symbols, and record again."));
    return lines->rows;
}
