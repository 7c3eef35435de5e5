#include "view/text/valgrind_memcheck.h"

#include "base/text.h"
#include "view/common/heap_words.h"

#include <inttypes.h>
#include <string.h>

// With --fullpath-after, what follows the first of its texts that is in the path, or else all.
static const char *shown_path(const char *path, const GPtrArray *cuts) {
    if (!cuts || !cuts->len) return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    for (guint i = 0; i < cuts->len; i++) {
        const char *cut = cuts->pdata[i], *found = strstr(path, cut);
        if (*cut && found) return found + strlen(cut);
    }
    return path;
}

void memcheck_stack(GString *out, CallStack *stack, const MemcheckView *view) {
    g_autoptr(GArray) frames = memcheck_frames(stack, &view->stacks);
    for (guint i = 0; i < frames->len; i++) {
        const StackFrame *frame = &g_array_index(frames, StackFrame, i);
        const char *object = frame->point.file ? code_file_path(frame->point.file) : "???";
        g_autofree char *raw =
            frame->source.file
                ? g_strdup_printf("%s (%s:%u)", frame->name,
                                  shown_path(frame->source.file, view->stacks.path_cuts),
                                  frame->source.line)
                : g_strdup_printf("%s (in %s)", frame->name, object);
        g_autofree char *text = text_printable(raw);
        g_string_append_printf(out, "   %s 0x%" PRIX64 ": %s\n", i ? "by" : "at",
                               frame->point.address, text);
    }
}

void memcheck_report(GString *out, const MemcheckReport *report, const MemcheckView *view) {
    const char *markers = view->markers ? view->markers : "", *comma = strchrnul(markers, ',');
    if (comma > markers) g_string_append_printf(out, "%.*s\n", (int)(comma - markers), markers);
    g_string_append_printf(out, "%s\n", report->title);
    memcheck_stack(out, report->stack, view);
    for (const MemcheckNote *note = report->notes; note < report->notes + report->note_count;
         note++) {
        g_string_append_printf(out, " %s\n", note->text);
        if (note->stack) memcheck_stack(out, note->stack, view);
    }
    g_string_append_c(out, '\n');
    if (*comma && comma[1]) g_string_append_printf(out, "%s\n", comma + 1);
}

void memcheck_crash(GString *out, const HeapCrash *crash, const MemcheckView *view) {
    g_autofree char *description = heap_crash_description(crash);
    g_string_append_printf(out, " %s\n", description);
    memcheck_stack(out, crash->stack, view);
    g_string_append_c(out, '\n');
}

static void append_amount(GString *out, const char *label, HeapAmount now, HeapAmount before,
                          HeapSearchScope scope) {
    g_string_append_printf(out, "%18s: ", label);
    memcheck_append_number(out, now.bytes, before.bytes, scope);
    g_string_append(out, " bytes in ");
    memcheck_append_number(out, now.blocks, before.blocks, scope);
    g_string_append(out, " blocks\n");
}

static bool has_blocks(const LeakTotals *totals) {
    for (HeldKind kind = 0; kind < LEAK_CLASS_COUNT; kind++)
        if (totals->classes[kind].blocks) return true;
    return totals->suppressed.blocks;
}

bool memcheck_lists_record(const LeakReport *search, guint index, const MemcheckView *view) {
    const LeakRecord *record = &g_array_index(search->records, LeakRecord, index);
    return has_blocks(&search->totals) && record->is_in_scope && !record->suppression &&
           view->shown_classes >> record->now.holding.kind & 1;
}

bool memcheck_has_last_search(const CheckedProgram *program, const MemcheckView *view) {
    return program->end.was_searched && view->rules.leak_check != LEAK_CHECK_NO &&
           (program->end.coverage < COVERAGE_COUNTED || has_blocks(&program->report.totals));
}

void memcheck_leak_summary(GString *out, const LeakReport *search) {
    const LeakTotals *now = &search->totals, *before = &search->totals_before;
    if (!has_blocks(now)) {
        g_string_append(out, "All heap blocks were freed -- no leaks are possible\n\n");
        return;
    }
    g_string_append(out, "LEAK SUMMARY:\n");
    for (HeldKind kind = 0; kind < LEAK_CLASS_COUNT; kind++)
        append_amount(out, heap_leak_titles[kind], now->classes[kind], before->classes[kind],
                      search->scope);
    append_amount(out, "suppressed", now->suppressed, before->suppressed, search->scope);
    g_string_append_c(out, '\n');
}

void memcheck_heap_summary(GString *out, const CheckedProgram *program) {
    const HeapUsage *usage = &program->end.heap;
    if (!program->has_ended) return;
    g_string_append(out, "\nHEAP SUMMARY:\n");
    append_amount(out, "in use at exit", usage->at_end, usage->at_end, SEARCH_ALL);
    g_string_append_printf(out, "  total heap usage: %s allocs, %s frees, %s bytes allocated\n\n",
                           text_thousands(usage->allocated.blocks).text,
                           text_thousands(usage->free_count).text,
                           text_thousands(usage->allocated.bytes).text);
}

void memcheck_error_summary(GString *out, const CheckedProgram *program) {
    const ErrorCounts *counts = &program->counts;
    g_string_append_printf(out,
                           "ERROR SUMMARY: %" PRIu64 " errors from %" PRIu64
                           " contexts (suppressed: %" PRIu64 " from %" PRIu64 ")\n",
                           counts->errors, counts->contexts, counts->suppressed_errors,
                           counts->suppressed_contexts);
}

void memcheck_used_suppressions(GString *out, const CheckedProgram *program) {
    if (program->uses->len) g_string_append_c(out, '\n');
    for (guint i = 0; i < program->uses->len; i++) {
        const SuppressionUse *use = &g_array_index(program->uses, SuppressionUse, i);
        g_autofree char *name = text_printable(use->suppression->name);
        g_autofree char *path = text_printable(use->suppression->path);
        g_string_append_printf(out, "used_suppression: %6" PRIu64 " %s %s:%u", use->count, name,
                               path, use->suppression->line);
        if (use->leaked.blocks)
            g_string_append_printf(out, " suppressed: %s bytes in %s blocks",
                                   text_thousands(use->leaked.bytes).text,
                                   text_thousands(use->leaked.blocks).text);
        g_string_append_c(out, '\n');
    }
}
