#include "view/text/heap.h"

#include "base/short_name.h"
#include "base/text.h"
#include "view/text/grid.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    GString *out;
    const HeapFindings *findings;
    HeapView view;
    const Palette *colour;
} HeapPrinter;

static HeapPhrase amount_in(HeapAmount amount, const char *noun) {
    HeapPhrase phrase;
    g_snprintf(phrase.text, sizeof phrase.text, "%s in %s",
               heap_count_phrase(amount.bytes, "byte").text,
               heap_count_phrase(amount.blocks, noun).text);
    return phrase;
}

static void append_stack(const HeapPrinter *printer, CallStack *stack) {
    const GArray *frames = call_stack_frames(stack);
    g_autoptr(Grid) grid = grid_new(printer->colour);
    for (guint i = 0; i < stack->shown_count; i++) {
        const StackFrame *frame = &g_array_index(frames, StackFrame, i);
        const char *path = frame->source.file  ? frame->source.file
                           : frame->point.file ? code_file_path(frame->point.file)
                                               : "no file";
        g_autofree char *base = g_path_get_basename(path);
        grid_left(grid, "", " ");
        if (frame->source.file)
            grid_left(grid, printer->colour->cyan, "%s:%u", base, frame->source.line);
        else
            grid_left(grid, printer->colour->dim, "%s", base);
        g_autofree char *name = short_name(frame->name, NAME_PARAMETERS);
        grid_left(grid, "", "%s%s", name, frame->is_inlined ? " (inlined)" : "");
        grid_end_line(grid);
    }
    grid_print(grid, printer->out);
}

static void append_history(const HeapPrinter *printer, const char *title, CallStack *stack) {
    if (!stack) return;
    g_string_append_printf(printer->out, "   %s\n", title);
    append_stack(printer, stack);
}

static void append_heading(const HeapPrinter *printer, const char *kind, const char *description,
                           pid_t pid, uint64_t count) {
    g_string_append_printf(printer->out, "\n %s%s%s%s: %s", printer->colour->bold,
                           printer->colour->red, kind, printer->colour->reset, description);
    if (printer->findings->process_count > 1)
        g_string_append_printf(printer->out, ", in process %d", pid);
    if (count > 1)
        g_string_append_printf(printer->out, " (%s)", heap_count_phrase(count, "time").text);
    g_string_append_c(printer->out, '\n');
}

static void append_crash(const HeapPrinter *printer, const HeapCrash *crash) {
    g_autofree char *description = heap_crash_description(crash);
    append_heading(printer, "crash", description, crash->pid, crash->count);
    append_stack(printer, crash->stack);
}

static void append_error(const HeapPrinter *printer, const HeapError *error) {
    g_autofree char *description = heap_error_description(error);
    append_heading(printer, heap_fault_names[error->fault.kind], description, error->pid,
                   error->count);
    append_stack(printer, error->stack);
    append_history(printer, "The block was freed at", error->freed);
    append_history(printer, error->freed ? "and allocated at" : "The block was allocated at",
                   error->allocated);
    if (!error->fault.origin) return;
    g_autofree char *title =
        g_strdup_printf("The value comes from a %s at", heap_origin_names[error->fault.origin]);
    append_history(printer, title, error->origin);
}

static const char *leak_colour(const HeapPrinter *printer, uint64_t kind) {
    return kind == HELD_REACHABLE  ? ""
           : kind == HELD_POSSIBLE ? printer->colour->yellow
                                   : printer->colour->red;
}

static void append_leak(const HeapPrinter *printer, const HeapHolder *leak) {
    const HeapHolding *holding = &leak->holding;
    g_string_append_printf(printer->out, "\n %s%s%s%s: %s", printer->colour->bold,
                           leak_colour(printer, holding->kind), heap_leak_titles[holding->kind],
                           printer->colour->reset, amount_in(holding->amount, "block").text);
    if (holding->indirect_bytes)
        g_string_append_printf(printer->out, ", and through %s %s more",
                               holding->amount.blocks == 1 ? "it" : "them",
                               heap_count_phrase(holding->indirect_bytes, "byte").text);
    g_string_append_c(printer->out, '\n');
    append_stack(printer, leak->stack);
}

static void append_peak_holders(const HeapPrinter *printer, const HeapTotals *account,
                                const char *title, const char *noun) {
    for (guint i = 0; i < MIN(printer->view.peak_holders, account->peak_holders->len); i++) {
        const HeapHolder *holder = account->peak_holders->pdata[i];
        HeapAmount amount = holder->holding.amount;
        double percent = 100.0 * (double)amount.bytes / (double)account->usage.peak.bytes;
        if (i && percent < 1) break;
        g_string_append_printf(printer->out, "\n %s%.1f%% of the %s%s: %s\n", printer->colour->bold,
                               percent, title, printer->colour->reset,
                               amount_in(amount, noun).text);
        append_stack(printer, holder->stack);
    }
}

static void add_row(Grid *grid, const char *colour, const char *title, HeapAmount amount) {
    grid_left(grid, colour, " %s", title);
    grid_right(grid, colour, "%s", text_thousands(amount.bytes).text);
    grid_right(grid, colour, "%s", text_thousands(amount.blocks).text);
    grid_end_line(grid);
}

static void append_totals(const HeapPrinter *printer) {
    const HeapFindings *findings = printer->findings;
    g_autoptr(Grid) grid = grid_new(printer->colour);
    grid_skip(grid, 1);
    grid_right(grid, printer->colour->dim, "bytes");
    grid_right(grid, printer->colour->dim, "blocks");
    grid_end_line(grid);
    add_row(grid, "", "allocated in all", findings->heap.usage.allocated);
    add_row(grid, "", "peak heap", findings->heap.usage.peak);
    add_row(grid, "", "peak of mappings", findings->mapped.usage.peak);
    for (HeldKind kind = 0; kind < LEAK_CLASS_COUNT; kind++) {
        HeapAmount total = heap_leak_total(findings, kind);
        add_row(grid, total.blocks ? leak_colour(printer, kind) : "", heap_leak_titles[kind],
                total);
    }
    if (findings->suppressed_leaks.blocks)
        add_row(grid, "", "suppressed", findings->suppressed_leaks);
    grid_print(grid, printer->out);
    g_string_append_c(printer->out, '\n');
}

static void append_error_count(const HeapPrinter *printer) {
    const HeapFindings *findings = printer->findings;
    g_string_append_printf(
        printer->out, " %s%s%s", findings->errors->len ? printer->colour->red : "",
        heap_count_phrase(findings->errors->len, "error").text, printer->colour->reset);
    if (heap_error_total(findings) > findings->errors->len)
        g_string_append_printf(printer->out, ", %s in all",
                               heap_count_phrase(heap_error_total(findings), "time").text);
    if (findings->suppressed_errors)
        g_string_append_printf(printer->out, "; %s suppressed",
                               text_thousands(findings->suppressed_errors).text);
    if (findings->crashes->len) g_string_append(printer->out, "; a process crashed");
    g_string_append_printf(
        printer->out, ".%s\n",
        findings->checks_definedness ? ""
        : findings->mode == HEAP_ALL_CHECKS
            ? " Uses of uninitialised memory are not checked without --uninitialised."
            : " With --leaks-only, reads and writes are not checked.");
}

static void append_summary(const HeapPrinter *printer) {
    const HeapFindings *findings = printer->findings;
    g_autofree char *command = text_command_line(findings->argv);
    g_string_append_printf(printer->out, "\n %s%s%s\n", printer->colour->bold, command,
                           printer->colour->reset);
    if (!findings->searched_count)
        g_string_append(printer->out, " Leaks were not sought.\n");
    else if (!findings->heap.usage.allocated.blocks)
        g_string_append(printer->out, " There were no blocks to check.\n");
    else if (findings->process_count == 1)
        g_string_append(printer->out, " Amounts are measured.\n\n");
    else
        g_string_append_printf(
            printer->out,
            " Amounts are measured, in %u of %u processes. A peak is that of one process.\n\n",
            findings->searched_count, findings->process_count);
    if (findings->searched_count && findings->heap.usage.allocated.blocks) append_totals(printer);
    append_error_count(printer);
    if (findings->warnings.incomplete)
        g_string_append_printf(printer->out, " %sPart of the program was not checked.%s\n",
                               printer->colour->yellow, printer->colour->reset);
}

void heap_text(GString *out, const HeapFindings *findings, HeapView view, const Palette *palette) {
    HeapPrinter printer = {out, findings, view, palette};
    if (findings->mapped.usage.peak.bytes > MAX(findings->heap.usage.peak.bytes, 1 << 20))
        append_peak_holders(&printer, &findings->mapped, "peak of mappings", "mapping");
    append_peak_holders(&printer, &findings->heap, "peak heap", "block");
    for (guint i = 0; i < findings->leaks->len; i++) {
        const HeapHolder *leak = findings->leaks->pdata[i];
        if (view.leak_classes >> leak->holding.kind & 1) append_leak(&printer, leak);
    }
    for (guint i = 0; i < findings->errors->len; i++)
        append_error(&printer, findings->errors->pdata[i]);
    for (guint i = 0; i < findings->crashes->len; i++)
        append_crash(&printer, findings->crashes->pdata[i]);
    append_summary(&printer);
}
