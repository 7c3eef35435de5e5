#include "analysis/listing_source.h"

#include "analysis/users_code.h"
#include "base/numbers.h"
#include "symbols/code_file.h"

#include <string.h>

enum { CONTEXT_LINES = 2 };

typedef struct {
    ListingStore *store;
    GArray *rows;
    GPtrArray *notes;
} SourceRows;

typedef struct {
    const ListingRow *row;
    int rank; // of its file
} RankedInstruction;

// The user's files come first, and of those and of the others the function's own.
static int file_rank(const Profile *profile, uint32_t file, uint32_t own_file) {
    return (file_is_users(profile, file) || !own_file ? 0 : 2) + (file != own_file);
}

static int compare_lines(const void *first, const void *second) {
    const RankedInstruction *a = first, *b = second;
    if (a->rank != b->rank) return COMPARE(a->rank, b->rank);
    if (a->row->file != b->row->file) return COMPARE(a->row->file, b->row->file);
    return COMPARE(a->row->line, b->row->line);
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

static void add_inlined_call(ListingStore *store, ListingRow *line, const ListingRow *instruction) {
    if (!line->inlined_calls)
        line->inlined_calls = g_array_new(false, false, sizeof(ListingInlinedCall));
    GArray *calls = line->inlined_calls;
    guint i = 0;
    while (i < calls->len &&
           g_array_index(calls, ListingInlinedCall, i).function != instruction->inlined_call)
        i++;
    if (i == calls->len) {
        ListingInlinedCall call = {instruction->inlined_call, listing_store_blank_costs(store)};
        g_array_append_val(calls, call);
    }
    listing_store_add_costs(store, g_array_index(calls, ListingInlinedCall, i).costs,
                            instruction->costs);
}

static void add_instruction(SourceRows *lines, const ListingRow *instruction) {
    ListingRow *line = listing_row(lines->rows, lines->rows->len - 1);
    listing_store_add_costs(lines->store, line->costs, instruction->costs);
    if (instruction->inlined) line->inlined = instruction->inlined;
    if (instruction->inlined_call && listing_store_has_costs(lines->store, instruction->costs))
        add_inlined_call(lines->store, line, instruction);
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

static bool is_compiled_at_run_time(const Profile *profile, uint32_t function) {
    const uint32_t binary = profile_function(profile, function)->binary;
    return strcmp(profile_binary(profile, binary)->path, CODE_FILE_JIT) == 0;
}

GArray *listing_source_new(ListingStore *store, const Profile *profile, uint32_t function,
                           const GArray *measured, GPtrArray *notes) {
    SourceRows *lines = &(SourceRows){store, listing_rows_new(), notes};
    uint32_t own_file = profile_function(profile, function)->file;
    g_autoptr(GArray) by_line = g_array_new(false, false, sizeof(RankedInstruction));
    for (guint i = 0; i < measured->len; i++) {
        const ListingRow *row = listing_row(measured, i);
        if (row->is_outside) continue;
        RankedInstruction ranked = {row, file_rank(profile, row->file, own_file)};
        g_array_append_val(by_line, ranked);
    }
    g_array_sort(by_line, compare_lines);
    const ListingRow *last = NULL;
    bool has_lines = false;
    for (guint i = 0; i < by_line->len; i++) {
        const ListingRow *row = g_array_index(by_line, RankedInstruction, i).row;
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
    else if (!has_lines && is_compiled_at_run_time(profile, function))
        g_ptr_array_add(lines->notes, g_strdup("The runtime gave no source lines for this code. "
                                               "With --jit, node gives those of optimised code, "
                                               "and the JVM those of compiled methods."));
    else if (!has_lines)
        g_ptr_array_add(lines->notes,
                        g_strdup("There are no source lines for this function: build with -g, or "
                                 "install its debug symbols, and record again."));
    return lines->rows;
}
