#include "base/text.h"
#include "view/heap.h"
#include "view/text/grid.h"

#include <inttypes.h>
#include <string.h>

const char *const heap_leak_titles[LEAK_CLASS_COUNT] = {
    [HELD_DEFINITE] = "definitely lost",
    [HELD_INDIRECT] = "indirectly lost",
    [HELD_POSSIBLE] = "possibly lost",
    [HELD_REACHABLE] = "still reachable",
};

typedef struct {
    GString *out;
    const HeapFindings *findings;
    HeapView view;
    const Palette *colour;
} Page;

typedef struct {
    char text[128];
} Phrase;

static Phrase counted(uint64_t count, const char *noun) {
    Phrase phrase;
    g_snprintf(phrase.text, sizeof phrase.text, "%s %s%s", text_thousands(count).text, noun,
               count == 1 ? "" : "s");
    return phrase;
}

static Phrase amount_in(HeapAmount amount, const char *noun) {
    Phrase phrase;
    g_snprintf(phrase.text, sizeof phrase.text, "%s in %s", counted(amount.bytes, "byte").text,
               counted(amount.blocks, noun).text);
    return phrase;
}

static void append_place(GString *text, const HeapError *error) {
    const HeapFault *fault = &error->fault;
    uint64_t offset = fault->address - fault->block;
    if (!fault->block) {
        g_string_append_printf(text, " at 0x%" PRIx64 ", which is in no block", fault->address);
        return;
    }
    if (fault->address < fault->block)
        g_string_append_printf(text, " at %s before", counted(-offset, "byte").text);
    else if (offset >= fault->block_bytes && (offset || fault->size_bytes))
        g_string_append_printf(text, " at %s after",
                               counted(offset - fault->block_bytes, "byte").text);
    else if (offset || fault->size_bytes)
        g_string_append_printf(text, " at %s into", counted(offset, "byte").text);
    else
        g_string_append(text, " of");
    g_string_append_printf(text, " a %sblock of %s", error->freed ? "freed " : "",
                           counted(fault->block_bytes, "byte").text);
}

// "operator delete[]", without its parameters.
static void append_function(GString *text, const CallStack *stack) {
    g_autofree char *name =
        symbol_short_name(stack && stack->function ? stack->function : "a client request");
    g_string_append(text, name);
}

char *heap_error_description(const HeapError *error) {
    const HeapFault *fault = &error->fault;
    GString *text = g_string_new(NULL);
    if (fault->size_bytes && fault->actor == BY_REQUEST)
        g_string_append_printf(text, "check of %s", counted(fault->size_bytes, "byte").text);
    else if (fault->size_bytes)
        g_string_append_printf(
            text, "%s%s of %s", fault->actor == BY_KERNEL ? "system call's " : "",
            fault->writes ? "write" : "read", counted(fault->size_bytes, "byte").text);
    else if (fault->actor == BY_REQUEST)
        g_string_append(text, "client request");
    else
        append_function(text, error->stack);
    if (fault->kind == FAULT_UNKNOWN_POOL)
        g_string_append_printf(text, " about 0x%" PRIx64 ", which is no pool", fault->address);
    else
        append_place(text, error);
    if (fault->block_kind == BLOCK_IS_NAMED)
        g_string_append_printf(text, " named '%s'", fault->block_name);
    if (fault->kind == FAULT_MISMATCHED_FREE) {
        g_string_append(text, " from ");
        append_function(text, error->allocated);
    }
    g_autofree char *raw = g_string_free(text, FALSE);
    return text_printable(raw);
}

char *heap_crash_description(const HeapCrash *crash) {
    GString *text = g_string_new(strsignal((int)crash->death.signal));
    if (crash->death.has_address)
        g_string_append_printf(text, " at address 0x%" PRIx64, crash->death.address);
    return g_string_free(text, FALSE);
}

static void append_stack(const Page *page, CallStack *stack) {
    const GArray *frames = call_stack_frames(stack);
    g_autoptr(Grid) grid = grid_new(page->colour);
    for (guint i = 0; i < stack->shown_count; i++) {
        const StackFrame *frame = &g_array_index(frames, StackFrame, i);
        const char *path = frame->source.file  ? frame->source.file
                           : frame->point.file ? code_file_path(frame->point.file)
                                               : "no file";
        g_autofree char *base = g_path_get_basename(path);
        grid_left(grid, "", " ");
        if (frame->source.file)
            grid_left(grid, page->colour->cyan, "%s:%u", base, frame->source.line);
        else
            grid_left(grid, page->colour->dim, "%s", base);
        grid_left(grid, "", "%s%s", frame->name, frame->is_inlined ? " (inlined)" : "");
        grid_end_line(grid);
    }
    grid_print(grid, page->out);
}

static void append_history(const Page *page, const char *title, CallStack *stack) {
    if (!stack) return;
    g_string_append_printf(page->out, "   %s\n", title);
    append_stack(page, stack);
}

static void append_heading(const Page *page, const char *kind, const char *description, pid_t pid,
                           uint64_t count) {
    g_string_append_printf(page->out, "\n %s%s%s%s: %s", page->colour->bold, page->colour->red,
                           kind, page->colour->reset, description);
    if (page->findings->process_count > 1)
        g_string_append_printf(page->out, ", in process %d", pid);
    if (count > 1) g_string_append_printf(page->out, " (%s)", counted(count, "time").text);
    g_string_append_c(page->out, '\n');
}

static void append_crash(const Page *page, const HeapCrash *crash) {
    g_autofree char *description = heap_crash_description(crash);
    append_heading(page, "crash", description, crash->pid, crash->count);
    append_stack(page, crash->stack);
}

static void append_error(const Page *page, const HeapError *error) {
    g_autofree char *description = heap_error_description(error);
    append_heading(page, heap_fault_names[error->fault.kind], description, error->pid,
                   error->count);
    append_stack(page, error->stack);
    append_history(page, "The block was freed at", error->freed);
    append_history(page, error->freed ? "and allocated at" : "The block was allocated at",
                   error->allocated);
}

static const char *leak_colour(const Page *page, uint64_t kind) {
    return kind == HELD_REACHABLE  ? ""
           : kind == HELD_POSSIBLE ? page->colour->yellow
                                   : page->colour->red;
}

static void append_leak(const Page *page, const HeapHolder *leak) {
    const HeapHolding *holding = &leak->holding;
    g_string_append_printf(page->out, "\n %s%s%s%s: %s", page->colour->bold,
                           leak_colour(page, holding->kind), heap_leak_titles[holding->kind],
                           page->colour->reset, amount_in(holding->amount, "block").text);
    if (holding->indirect_bytes)
        g_string_append_printf(page->out, ", and through %s %s more",
                               holding->amount.blocks == 1 ? "it" : "them",
                               counted(holding->indirect_bytes, "byte").text);
    g_string_append_c(page->out, '\n');
    append_stack(page, leak->stack);
}

static void append_peak_holders(const Page *page, const HeapAccount *account, const char *title,
                                const char *noun) {
    for (guint i = 0; i < MIN(page->view.peak_holders, account->peak_holders->len); i++) {
        const HeapHolder *holder = account->peak_holders->pdata[i];
        HeapAmount amount = holder->holding.amount;
        double percent = 100.0 * (double)amount.bytes / (double)account->usage.peak.bytes;
        if (i && percent < 1) break;
        g_string_append_printf(page->out, "\n %s%.1f%% of the %s%s: %s\n", page->colour->bold,
                               percent, title, page->colour->reset, amount_in(amount, noun).text);
        append_stack(page, holder->stack);
    }
}

static void add_row(Grid *grid, const char *colour, const char *title, HeapAmount amount) {
    grid_left(grid, colour, " %s", title);
    grid_right(grid, colour, "%s", text_thousands(amount.bytes).text);
    grid_right(grid, colour, "%s", text_thousands(amount.blocks).text);
    grid_end_line(grid);
}

static void append_totals(const Page *page) {
    const HeapFindings *findings = page->findings;
    g_autoptr(Grid) grid = grid_new(page->colour);
    grid_skip(grid, 1);
    grid_right(grid, page->colour->dim, "bytes");
    grid_right(grid, page->colour->dim, "blocks");
    grid_end_line(grid);
    add_row(grid, "", "allocated in all", findings->heap.usage.allocated);
    add_row(grid, "", "peak heap", findings->heap.usage.peak);
    add_row(grid, "", "peak of mappings", findings->mapped.usage.peak);
    for (HeldKind kind = 0; kind < LEAK_CLASS_COUNT; kind++) {
        HeapAmount total = heap_leak_total(findings, kind);
        add_row(grid, total.blocks ? leak_colour(page, kind) : "", heap_leak_titles[kind], total);
    }
    if (findings->suppressed_leaks.blocks)
        add_row(grid, "", "suppressed", findings->suppressed_leaks);
    grid_print(grid, page->out);
    g_string_append_c(page->out, '\n');
}

static void append_error_count(const Page *page) {
    const HeapFindings *findings = page->findings;
    g_string_append_printf(page->out, " %s%s%s", findings->errors->len ? page->colour->red : "",
                           counted(findings->errors->len, "error").text, page->colour->reset);
    if (heap_error_total(findings) > findings->errors->len)
        g_string_append_printf(page->out, ", %s in all",
                               counted(heap_error_total(findings), "time").text);
    if (findings->suppressed_errors)
        g_string_append_printf(page->out, "; %s suppressed",
                               text_thousands(findings->suppressed_errors).text);
    if (findings->crashes->len) g_string_append(page->out, "; a process crashed");
    g_string_append_printf(page->out, ". %s not checked.\n",
                           findings->mode == HEAP_ALL_CHECKS
                               ? "Reads of uninitialised memory are"
                               : "With --leaks-only, reads and writes are");
}

static void append_summary(const Page *page) {
    const HeapFindings *findings = page->findings;
    g_autofree char *command = text_command_line(findings->argv);
    g_string_append_printf(page->out, "\n %s%s%s\n", page->colour->bold, command,
                           page->colour->reset);
    if (!findings->searched_count)
        g_string_append(page->out, " Leaks were not sought.\n");
    else if (!findings->heap.usage.allocated.blocks)
        g_string_append(page->out, " There were no blocks to check.\n");
    else if (findings->process_count == 1)
        g_string_append(page->out, " Amounts are measured.\n\n");
    else
        g_string_append_printf(
            page->out,
            " Amounts are measured, in %u of %u processes. A peak is that of one process.\n\n",
            findings->searched_count, findings->process_count);
    if (findings->searched_count && findings->heap.usage.allocated.blocks) append_totals(page);
    append_error_count(page);
    if (findings->is_incomplete)
        g_string_append_printf(page->out, " %sPart of the program was not checked.%s\n",
                               page->colour->yellow, page->colour->reset);
}

void heap_text(GString *out, const HeapFindings *findings, HeapView view, const Palette *palette) {
    Page page = {out, findings, view, palette};
    if (findings->mapped.usage.peak.bytes > MAX(findings->heap.usage.peak.bytes, 1 << 20))
        append_peak_holders(&page, &findings->mapped, "peak of mappings", "mapping");
    append_peak_holders(&page, &findings->heap, "peak heap", "block");
    for (guint i = 0; i < findings->leaks->len; i++) {
        const HeapHolder *leak = findings->leaks->pdata[i];
        if (view.leak_classes >> leak->holding.kind & 1) append_leak(&page, leak);
    }
    for (guint i = 0; i < findings->errors->len; i++)
        append_error(&page, findings->errors->pdata[i]);
    for (guint i = 0; i < findings->crashes->len; i++)
        append_crash(&page, findings->crashes->pdata[i]);
    append_summary(&page);
}
