// The source lines of a listing, each with the costs of all its instructions.
#include "analysis/listing_parts.h"

#include "base/numbers.h"

enum { CONTEXT_LINES = 2 };

// The function's own file comes first.
static int compare_lines(const void *first, const void *second, void *own_file) {
    const ListingRow *a = *(ListingRow *const *)first, *b = *(ListingRow *const *)second;
    uint32_t own = GPOINTER_TO_UINT(own_file);
    if (a->file != b->file)
        return a->file == own ? -1 : b->file == own || a->file > b->file ? 1 : -1;
    return COMPARE(a->line, b->line);
}

static void append_line(Listing *listing, uint32_t file, uint32_t line) {
    GArray *rows = listing->source;
    const ListingRow *last = rows->len ? listing_row(rows, rows->len - 1) : NULL;
    if (last && last->file == file && last->line + 1 < line) {
        ListingRow gap = listing_blank_row(listing, LISTING_GAP);
        gap.file = file;
        g_array_append_val(rows, gap);
    }
    ListingRow row = listing_blank_row(listing, LISTING_SOURCE);
    row.file = file;
    row.line = line;
    row.text = source_text_line(source_texts_get(&listing->texts, file), line);
    g_array_append_val(rows, row);
}

// Appends the lines that there is text for, from `first` to before `end`.
static void append_context(Listing *listing, uint32_t file, uint64_t first, uint64_t end) {
    end = MIN(end, source_texts_get(&listing->texts, file)->lines->len + 1UL);
    for (uint64_t line = first; line < end; line++) append_line(listing, file, (uint32_t)line);
}

// Leads from the line of `last` to that of `next`. Either may be NULL.
static void advance(Listing *listing, const ListingRow *last, const ListingRow *next) {
    bool same_file = last && next && last->file == next->file;
    uint64_t shown_up_to = last && last->line ? last->line + 1UL + CONTEXT_LINES : 1;
    if (last && last->line)
        append_context(listing, last->file, last->line + 1UL,
                       same_file ? MIN(shown_up_to, next->line) : shown_up_to);
    if (!next) return;
    uint64_t first = next->line > CONTEXT_LINES ? next->line - CONTEXT_LINES : 1;
    append_context(listing, next->file, same_file ? MAX(first, shown_up_to) : first, next->line);
    append_line(listing, next->file, next->line);
}

static void add_instruction(Listing *listing, const ListingRow *instruction) {
    ListingRow *line = listing_row(listing->source, listing->source->len - 1);
    listing_add_costs(listing, line->costs, instruction->costs);
    if (instruction->inlined) line->inlined = instruction->inlined;
    for (guint i = 0; instruction->targets && i < instruction->targets->len; i++) {
        ListingTarget call = g_array_index(instruction->targets, ListingTarget, i);
        call.address = 0;
        if (call.cost) listing_add_target(line, call);
    }
}

static void add_note(Listing *listing, const Profile *profile, uint32_t file, bool is_own) {
    SourceState state = source_texts_get(&listing->texts, file)->state;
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
        g_ptr_array_add(listing->notes,
                        g_strdup_printf("%s %s", profile_file(profile, file)->path, says));
}

void listing_make_source(Listing *listing, const Profile *profile, const GArray *measured) {
    uint32_t own_file = profile_function(profile, listing->function)->file;
    g_autoptr(GPtrArray) by_line = g_ptr_array_new();
    for (guint i = 0; i < measured->len; i++) g_ptr_array_add(by_line, listing_row(measured, i));
    g_ptr_array_sort_with_data(by_line, compare_lines, GUINT_TO_POINTER(own_file));
    const ListingRow *last = NULL;
    bool has_lines = false;
    for (guint i = 0; i < by_line->len; i++) {
        const ListingRow *row = by_line->pdata[i];
        if (!last || last->file != row->file) add_note(listing, profile, row->file, !last);
        if (!last || last->file != row->file || last->line != row->line)
            advance(listing, last, row);
        add_instruction(listing, row);
        has_lines |= row->line != 0;
        last = row;
    }
    advance(listing, last, NULL);
    if (!has_lines && listing_is_in_kernel(profile, listing->function))
        g_ptr_array_add(listing->notes, g_strdup("The kernel's lines come from a vmlinux with "
                                                 "debug information, and a module has none."));
    else if (!has_lines)
        g_ptr_array_add(listing->notes,
                        g_strdup("There are no source lines for this function: build with -g, or "
                                 "install its debug symbols, and record again."));
}
