#include "view/text/profile_listing.h"

#include "base/numbers.h"
#include "base/text.h"
#include "profile/shown_names.h"
#include "view/common/jump_lanes.h"
#include "view/common/profile_words.h"
#include "view/text/profile_text.h"

#include <inttypes.h>
#include <string.h>

enum {
    HOTTEST_LINES = 5,
    MAX_TARGETS = 8,
    MAX_HOSTS = 3,
    LONG_LISTING_ROWS = 250,
    CONTEXT_ROWS = 6,
};

static const double warm_percent = 0.5;
static const double least_shown_percent = 0.005; // rounds to 0.01%

typedef struct {
    const ProfileView *view;
    const Listing *listing;
    Grid *grid;
    GArray *lines; // ListingLine, or NULL
} ListingPrinter;

static void end_line(const ListingPrinter *printer, ListingLine line) {
    grid_end_line(printer->grid);
    if (printer->lines) g_array_append_val(printer->lines, line);
}

static void add_titles(const ListingPrinter *printer, const char *last) {
    const ProfileView *view = printer->view;
    for (uint32_t i = 0; i < printer->listing->event_count; i++) {
        grid_right(printer->grid, view->palette->bold,
                   i || view->is_browsed ? "Share" : "#  Share");
        grid_right(printer->grid, view->palette->bold, "%s",
                   profile_event(view->profile, view->selection->events[i])->name);
    }
    grid_left(printer->grid, view->palette->bold, "%s", last);
    grid_end_line(printer->grid);
}

static void add_costs(const ListingPrinter *printer, const ListingRow *row) {
    for (uint32_t i = 0; i < printer->listing->event_count; i++) {
        if (!row->costs[i]) {
            grid_skip(printer->grid, 2);
            continue;
        }
        profile_text_share(printer->view, printer->grid, row->costs[i],
                           printer->listing->totals[i]);
        grid_right(printer->grid, "", "%s", text_thousands(row->costs[i]).text);
    }
}

static const char *function_name(const ListingPrinter *printer, uint32_t function) {
    return profile_shown_name(printer->view->profile, function);
}

static char *location_of(const ListingPrinter *printer, const ListingRow *row) {
    return file_line_text(profile_file(printer->view->profile, row->file)->path, row->line);
}

static const char *arrow(const ListingPrinter *printer, const ListingRow *row) {
    static const char *const arrows[2][4] = {{"^", "v", ">", "<"}, {"↑", "↓", "→", "←"}};
    const char *const *set = arrows[printer->view->is_unicode];
    if (row->branch == BRANCH_NONE) return " ";
    if (row->branch == BRANCH_RETURN) return set[3];
    const ListingTarget *target = row->targets ? (ListingTarget *)row->targets->data : NULL;
    if (!target || target->row < 0 || row->branch == BRANCH_INDIRECT_JUMP) return set[2];
    return set[target->address > row->address];
}

static void append_call_cost(const ProfileView *view, GString *text, const ListingTarget *target) {
    double percent = percent_of(target->cost, profile_view_total(view, 0));
    if (percent >= least_shown_percent)
        g_string_append_printf(text, "%s%.2f%% of the total inside", text->len ? ", " : "",
                               percent);
}

static bool is_direct(const ListingRow *row) {
    return row->branch == BRANCH_CONDITIONAL || row->branch == BRANCH_JUMP ||
           row->branch == BRANCH_CALL;
}

char *profile_text_rates(const ProfileView *view, const ListingRow *row) {
    GString *text = g_string_new(NULL);
    bool is_conditional = row->branch == BRANCH_CONDITIONAL || (!*row->mnemonic && row->taken);
    bool is_predicted = is_conditional || (row->branch != BRANCH_NONE && !is_direct(row));
    double missed = percent_of(row->missed, row->executed);
    if (row->executed && is_conditional && row->knows_taken)
        g_string_printf(text, "taken %.1f%%", percent_of(row->taken, row->executed));
    if (row->executed && row->knows_missed && (is_predicted || row->missed))
        g_string_append_printf(text, "%smissed %.1f%%", text->len ? ", " : "", missed);
    if (text->len) g_string_append_printf(text, " of %s", text_thousands(row->executed).text);
    if (is_direct(row) && row->targets)
        append_call_cost(view, text, (ListingTarget *)row->targets->data);
    return g_string_free(text, false);
}

static void add_rates(const ListingPrinter *printer, const ListingRow *row) {
    g_autofree char *text = profile_text_rates(printer->view, row);
    double missed = percent_of(row->missed, row->executed);
    const Palette *palette = printer->view->palette;
    grid_left(printer->grid, missed >= 10 && row->missed > 100 ? palette->yellow : palette->dim,
              "%s", text);
}

char *profile_text_target(const ProfileView *view, const Listing *listing, const ListingRow *row,
                          const ListingTarget *target) {
    const ListingPrinter *printer = &(ListingPrinter){.view = view, .listing = listing};
    g_autoptr(GString) facts = g_string_new(NULL);
    if (target->count && row->taken && row->executed)
        g_string_printf(facts, "%.1f%% of %s", percent_of(target->count, row->executed),
                        row->branch == BRANCH_INDIRECT_CALL ? "calls" : "jumps");
    else if (target->count)
        g_string_printf(facts, "%s call%s", text_thousands(target->count).text,
                        target->count == 1 ? "" : "s");
    append_call_cost(view, facts, target);
    const char *mark = printer->view->is_unicode ? "→" : ">";
    if (target->row < 0)
        return g_strdup_printf("%s %s%s%s", mark, function_name(printer, target->function),
                               facts->len ? ": " : "", facts->str);
    g_autofree char *location =
        location_of(printer, listing_row(printer->listing->code, (guint)target->row));
    return g_strdup_printf("%s %" PRIx64 " (%s): %s", mark, target->address, location, facts->str);
}

// Under a row, where it went or what it called. `margin` is NULL for a source line.
static void add_targets(const ListingPrinter *printer, const ListingRow *row, const char *margin) {
    for (guint i = 0; row->targets && i < MIN(row->targets->len, MAX_TARGETS + 1); i++) {
        const ListingTarget *target =
            i < MAX_TARGETS ? &g_array_index(row->targets, ListingTarget, i) : NULL;
        g_autofree char *text =
            target ? profile_text_target(printer->view, printer->listing, row, target)
                   : g_strdup_printf("  and %u more", row->targets->len - i);
        grid_skip(printer->grid, 2 * printer->listing->event_count);
        grid_left(printer->grid, printer->view->palette->dim, "%s", margin ? margin : "");
        if (margin) grid_skip(printer->grid, 1);
        grid_left(printer->grid, printer->view->palette->dim, "  %s", text);
        end_line(printer, (ListingLine){row, target, .is_under_row = true});
    }
}

char *profile_text_inlined_call(const ProfileView *view, const Listing *listing,
                                const ListingInlinedCall *call) {
    return g_strdup_printf("%s %s (inlined): %.2f%%", view->is_unicode ? "↳" : "+",
                           profile_shown_name(view->profile, call->function),
                           percent_of(call->costs[0], listing->totals[0]));
}

// Under a source line, the functions that were inlined into it and have this share.
static void add_inlined_calls(const ListingPrinter *printer, const ListingRow *row,
                              double min_percent) {
    for (guint i = 0; row->inlined_calls && i < MIN(row->inlined_calls->len, MAX_TARGETS); i++) {
        const ListingInlinedCall *call = &g_array_index(row->inlined_calls, ListingInlinedCall, i);
        if (percent_of(call->costs[0], printer->listing->totals[0]) < min_percent) break;
        g_autofree char *text = profile_text_inlined_call(printer->view, printer->listing, call);
        grid_skip(printer->grid, 2 * printer->listing->event_count + 1);
        grid_left(printer->grid, printer->view->palette->dim, "  %s", text);
        end_line(printer, (ListingLine){row, .inlined_call = call, .is_under_row = true});
    }
}

char *profile_text_hosts(const ProfileView *view, const Listing *listing) {
    const GArray *hosts = listing->hosts;
    if (!hosts->len) return NULL;
    GString *text = g_string_new("Inlined into ");
    for (guint i = 0; i < MIN(hosts->len, MAX_HOSTS); i++) {
        const ListingHost *host = &g_array_index(hosts, ListingHost, i);
        g_string_append_printf(text, "%s%s", i ? ", " : "",
                               profile_shown_name(view->profile, host->function));
        if (hosts->len > 1)
            g_string_append_printf(text, " (%.1f%%)", percent_of(host->cost, listing->totals[0]));
    }
    if (hosts->len > MAX_HOSTS)
        g_string_append_printf(text, " and %u more", hosts->len - MAX_HOSTS);
    return g_string_free(text, false);
}

static void add_instruction(const ListingPrinter *printer, const ListingRow *row) {
    const Palette *palette = printer->view->palette;
    const char *colour =
        heat_colour(palette, percent_of(row->costs[0], printer->listing->totals[0]));
    if (row->knows_executed && !row->executed) colour = palette->dim;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s %-7s %s", arrow(printer, row), row->mnemonic, row->operands);
    const ListingTarget *target = row->targets ? (ListingTarget *)row->targets->data : NULL;
    if (is_direct(row) && target && target->row < 0 && target->function)
        g_string_append_printf(text, " <%s>", function_name(printer, target->function));
    grid_right(printer->grid, row->is_jump_target ? palette->bold : palette->dim, "%" PRIx64,
               row->address);
    grid_left(printer->grid, colour, "%s", g_strchomp(text->str));
    add_rates(printer, row);
}

static void add_interleaved_source(const ListingPrinter *printer, const ListingRow *row) {
    g_autofree char *location = location_of(printer, row),
                    *text = source_line_text(row->text, false);
    g_autoptr(GString) origin = g_string_new(NULL);
    if (row->inlined)
        g_string_printf(origin, "  [inlined %s]", function_name(printer, row->inlined));
    if (row->inlined_call)
        g_string_append_printf(origin, "  %s %s", printer->view->is_unicode ? "↳" : "+",
                               function_name(printer, row->inlined_call));
    grid_left(printer->grid, printer->view->palette->cyan, "%s%s%s%s", location, *text ? "  " : "",
              text, origin->str);
}

static bool is_warm(const ListingPrinter *printer, const ListingRow *row) {
    double limit = printer->view->has_min_percent ? printer->view->min_percent : warm_percent;
    for (uint32_t i = 0; i < printer->listing->event_count; i++)
        if (row->costs[i] && percent_of(row->costs[i], printer->listing->totals[i]) >= limit)
            return true;
    for (guint i = 0; row->targets && i < row->targets->len; i++) {
        uint64_t cost = g_array_index(row->targets, ListingTarget, i).cost;
        if (cost && percent_of(cost, printer->listing->totals[0]) >= limit) return true;
    }
    return false;
}

static bool *choose_rows(const ListingPrinter *printer, const GArray *rows, bool is_full) {
    bool *shown = g_new0(bool, rows->len);
    is_full |= rows->len <= LONG_LISTING_ROWS && !printer->view->has_min_percent;
    for (guint i = 0; i < rows->len; i++) {
        if (!is_full && !is_warm(printer, listing_row(rows, i))) continue;
        for (guint near = i - MIN(i, CONTEXT_ROWS); near <= i + CONTEXT_ROWS && near < rows->len;
             near++)
            shown[near] = true;
    }
    // A few rows take little more room than a line about them.
    for (guint i = 0, first_hidden = 0; i < rows->len; i++) {
        if (!shown[i]) continue;
        if (i - first_hidden <= CONTEXT_ROWS) memset(shown + first_hidden, true, i - first_hidden);
        first_hidden = i + 1;
    }
    return shown;
}

// Stands for the rows from `first` that are not shown, and returns the last of them.
static guint add_omission(const ListingPrinter *printer, const GArray *rows, const bool *shown,
                          guint first, ListingKind counted) {
    g_autofree uint64_t *costs = g_new0(uint64_t, printer->listing->event_count);
    guint end = first, count = 0;
    for (; end < rows->len && !shown[end]; end++) {
        if (listing_row(rows, end)->kind != counted) continue;
        count++;
        for (uint32_t i = 0; i < printer->listing->event_count; i++)
            costs[i] += listing_row(rows, end)->costs[i];
    }
    add_costs(printer, &(ListingRow){.costs = costs});
    grid_left(printer->grid, printer->view->palette->dim, "... %u colder %s%s (--full shows all)",
              count, counted == LISTING_SOURCE ? "line" : "instruction", count == 1 ? "" : "s");
    end_line(printer, (ListingLine){.row = listing_row(rows, first)});
    return end - 1;
}

// What passes a row on its way down: the margin of a line that is put under it.
static char *margin_below(const char *margin) {
    GString *below = g_string_new(NULL);
    for (; *margin; margin = g_utf8_next_char(margin)) {
        gunichar glyph = g_utf8_get_char(margin);
        bool goes_down = g_utf8_strchr("|,+│┌├┬┼", -1, glyph);
        g_string_append(below, !goes_down ? " " : glyph < 128 ? "|" : "│");
    }
    return g_string_free(below, false);
}

static void add_code(const ListingPrinter *printer, const ListingStyle *style) {
    const GArray *code = printer->listing->code;
    g_auto(GStrv) margins = jump_lanes_draw(code, printer->view->is_unicode);
    g_autofree bool *shown = choose_rows(printer, code, style->is_full);
    add_titles(printer, "Code");
    for (guint i = 0; i < code->len; i++) {
        const ListingRow *row = listing_row(code, i);
        if (!shown[i]) {
            i = add_omission(printer, code, shown, i, LISTING_INSTRUCTION);
            continue;
        }
        if (row->kind == LISTING_SOURCE && style->hides_source) continue;
        if (row->kind == LISTING_INSTRUCTION)
            add_costs(printer, row);
        else
            grid_skip(printer->grid, 2 * printer->listing->event_count);
        grid_left(printer->grid, printer->view->palette->dim, "%s", margins[i]);
        if (row->kind == LISTING_SOURCE) add_interleaved_source(printer, row);
        if (row->kind == LISTING_INSTRUCTION) add_instruction(printer, row);
        if (row->kind == LISTING_GAP)
            grid_left(printer->grid, printer->view->palette->dim, "...%s%s",
                      row->host ? " in " : "", row->host ? function_name(printer, row->host) : "");
        end_line(printer, (ListingLine){.row = row});
        bool is_plain_jump =
            !*row->mnemonic && row->taken && row->targets && row->targets->len == 1;
        if (is_direct(row) || is_plain_jump || row->branch == BRANCH_RETURN) continue;
        g_autofree char *margin = margin_below(margins[i]);
        add_targets(printer, row, margin);
    }
}

static void add_line(const ListingPrinter *printer, const ListingRow *row, bool is_indented) {
    g_autofree char *location = location_of(printer, row),
                    *text = source_line_text(row->text, is_indented);
    bool is_gap = row->kind == LISTING_GAP;
    add_costs(printer, row);
    grid_left(printer->grid, printer->view->palette->cyan, "%s", is_gap ? "..." : location);
    grid_left(
        printer->grid,
        heat_colour(printer->view->palette, percent_of(row->costs[0], printer->listing->totals[0])),
        "%s", text);
    end_line(printer, (ListingLine){.row = row});
}

static void add_source(const ListingPrinter *printer, const ListingStyle *style) {
    const GArray *source = printer->listing->source;
    g_autofree bool *shown = choose_rows(printer, source, style->is_full);
    add_titles(printer, "Source");
    for (guint i = 0; i < source->len; i++) {
        if (!shown[i]) {
            i = add_omission(printer, source, shown, i, LISTING_SOURCE);
            continue;
        }
        add_line(printer, listing_row(source, i), true);
        add_inlined_calls(printer, listing_row(source, i), least_shown_percent);
        add_targets(printer, listing_row(source, i), NULL);
    }
}

static int compare_heat(const void *a, const void *b) {
    uint64_t first = (*(ListingRow *const *)a)->costs[0],
             second = (*(ListingRow *const *)b)->costs[0];
    return COMPARE(second, first);
}

static void print_hottest_lines(const ProfileView *view, const Listing *listing) {
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    for (guint i = 0; i < listing->source->len; i++) {
        ListingRow *row = listing_row(listing->source, i);
        if (row->line && percent_of(row->costs[0], listing->totals[0]) >= warm_percent)
            g_ptr_array_add(lines, row);
    }
    if (!lines->len) return;
    g_ptr_array_sort(lines, compare_heat);
    g_autoptr(Grid) grid = grid_new(view->palette);
    ListingPrinter printer = {view, listing, grid, NULL};
    grid_end_line(grid);
    add_titles(&printer, "Hottest lines");
    for (guint i = 0; i < MIN(lines->len, HOTTEST_LINES); i++) {
        add_line(&printer, lines->pdata[i], false);
        add_inlined_calls(&printer, lines->pdata[i], warm_percent);
    }
    grid_print(grid, view->out);
    bool has_inlined_calls = false;
    for (guint i = 0; i < MIN(lines->len, HOTTEST_LINES); i++)
        has_inlined_calls |= ((const ListingRow *)lines->pdata[i])->inlined_calls != NULL;
    if (has_inlined_calls)
        profile_text_comment(view, "To step into an inlined function, annotate it by its name.");
}

static void print_title(const ProfileView *view, const Listing *listing) {
    const Profile *profile = view->profile;
    const ProfileFunction *function = profile_function(profile, listing->function);
    const char *shown = profile_shown_name(profile, listing->function);
    g_autofree char *name = text_printable(shown);
    g_string_append_printf(view->out, "\n%s%s%s\n", view->palette->bold, name,
                           view->palette->reset);
    if (strcmp(shown, function->name) != 0)
        profile_text_comment(view, "Full name: %s", function->name);
    g_autofree char *location = function_location_text(profile, listing->function);
    profile_text_comment(view, "In %s", location);
    g_autofree char *hosts = profile_text_hosts(view, listing);
    if (hosts) profile_text_comment(view, "%s", hosts);
    for (uint32_t i = 0; i < listing->event_count; i++)
        profile_text_comment(view, "%s %s, %.2f%% of the total",
                             text_thousands(listing->totals[i]).text,
                             profile_event(profile, view->selection->events[i])->name,
                             percent_of(listing->totals[i], profile_view_total(view, i)));
    profile_text_notes(view, listing->notes);
}

void profile_text_listing_body(const ProfileView *view, const Listing *listing,
                               const ListingStyle *style, Grid *grid, GArray *lines) {
    ListingPrinter printer = {view, listing, grid, lines};
    if (listing->code->len && !style->hides_code)
        add_code(&printer, style);
    else
        add_source(&printer, style);
}

void profile_text_listing(const ProfileView *view, const Listing *listing,
                          const ListingStyle *style) {
    print_title(view, listing);
    if (!style->hides_source) print_hottest_lines(view, listing);
    g_autoptr(Grid) grid = grid_new(view->palette);
    grid_end_line(grid);
    profile_text_listing_body(view, listing, style, grid, NULL);
    grid_print(grid, view->out);
}
