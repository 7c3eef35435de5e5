#include "view/text/valgrind_memcheck.h"

#include "base/text.h"
#include "view/common/heap_words.h"

#include <inttypes.h>

static void append_stack(GString *out, CallStack *stack) {
    const GArray *frames = call_stack_frames(stack);
    for (guint i = 0; i < stack->shown_count; i++) {
        const StackFrame *frame = &g_array_index(frames, StackFrame, i);
        g_autofree char *base = frame->source.file ? g_path_get_basename(frame->source.file) : NULL;
        const char *object = frame->point.file ? code_file_path(frame->point.file) : "???";
        g_autofree char *raw =
            base ? g_strdup_printf("%s (%s:%u)", frame->name, base, frame->source.line)
                 : g_strdup_printf("%s (in %s)", frame->name, object);
        g_autofree char *text = text_printable(raw);
        g_string_append_printf(out, "   %s 0x%" PRIX64 ": %s\n", i ? "by" : "at",
                               frame->point.address, text);
    }
}

static void append_use(GString *out, const HeapFault *fault, const char *parameter) {
    if (fault->use == USE_IN_BRANCH)
        g_string_append(out, "Conditional jump or move depends on uninitialised value(s)\n");
    else if (fault->use == USE_IN_ADDRESS)
        g_string_append(out, "Use of uninitialised value of size 8\n");
    else if (fault->actor == BY_REQUEST)
        g_string_append(out, "Uninitialised byte(s) found during client check request\n");
    else
        g_string_append_printf(out, "Syscall param %s %s uninitialised byte(s)\n", parameter,
                               fault->use == USE_AS_ARGUMENT ? "contains" : "points to");
}

static void append_title(GString *out, const HeapError *error) {
    const HeapFault *fault = &error->fault;
    g_autofree char *parameter = text_printable(fault->parameter);
    if (fault->kind == FAULT_UNINITIALISED) {
        append_use(out, fault, parameter);
    } else if (fault->kind == FAULT_NEGATIVE_SIZE) {
        g_autofree char *function =
            text_printable(error->stack->function ? error->stack->function : "?");
        g_string_append_printf(out,
                               "Argument 'size' of function %s has a fishy (possibly negative) "
                               "value: %" PRId64 "\n",
                               function, (int64_t)fault->address);
    } else if (fault->kind == FAULT_BAD_JUMP) {
        g_string_append(out, "Jump to the invalid address stated on the next line\n");
    } else if (fault->kind == FAULT_UNKNOWN_POOL) {
        g_string_append(out, "Illegal memory pool address\n");
    } else if (fault->kind == FAULT_MISMATCHED_FREE) {
        g_string_append(out, "Mismatched free() / delete / delete []\n");
    } else if (!fault->size_bytes) {
        g_string_append(out, "Invalid free() / delete / delete[] / realloc()\n");
    } else if (fault->actor == BY_KERNEL) {
        g_string_append_printf(out, "Syscall param %s points to unaddressable byte(s)\n",
                               parameter);
    } else if (fault->actor == BY_REQUEST) {
        g_string_append(out, "Unaddressable byte(s) found during client check request\n");
    } else {
        g_string_append_printf(out, "Invalid %s of size %" PRIu64 "\n",
                               fault->writes ? "write" : "read", fault->size_bytes);
    }
}

static void append_address(GString *out, const HeapError *error) {
    const HeapFault *fault = &error->fault;
    g_string_append_printf(out, " Address 0x%" PRIx64 " is ", fault->address);
    if (!fault->block || !error->allocated) {
        g_string_append(out, "in no block\n");
        return;
    }
    uint64_t offset = fault->address - fault->block;
    bool is_before = fault->address < fault->block, is_after = offset >= fault->block_bytes;
    uint64_t distance_bytes = is_before ? -offset : is_after ? offset - fault->block_bytes : offset;
    g_autofree char *name =
        text_printable(fault->block_kind == BLOCK_IS_NAMED ? fault->block_name : "block");
    g_string_append_printf(out, "%s bytes %s a %s of size %s %s\n",
                           text_thousands(distance_bytes).text,
                           is_before  ? "before"
                           : is_after ? "after"
                                      : "inside",
                           name, text_thousands(fault->block_bytes).text,
                           error->freed                          ? "free'd"
                           : fault->block_kind == BLOCK_IS_PLAIN ? "alloc'd"
                                                                 : "client-defined");
    if (error->freed) {
        append_stack(out, error->freed);
        g_string_append(out, " Block was alloc'd at\n");
    }
    append_stack(out, error->allocated);
}

// Tools such as CTest tell the kinds of errors by their titles.
void memcheck_error(GString *out, const HeapError *error) {
    append_title(out, error);
    append_stack(out, error->stack);
    const HeapFault *fault = &error->fault;
    if (fault->kind == FAULT_UNINITIALISED ? fault->use == USE_IN_BUFFER
                                           : fault->kind != FAULT_NEGATIVE_SIZE)
        append_address(out, error);
    if (fault->origin && error->origin) {
        g_string_append_printf(out, " Uninitialised value was created by a %s\n",
                               heap_origin_names[fault->origin]);
        append_stack(out, error->origin);
    }
    g_string_append_c(out, '\n');
}

void memcheck_crash(GString *out, const HeapCrash *crash) {
    g_autofree char *description = heap_crash_description(crash);
    g_string_append_printf(out, " %s\n", description);
    append_stack(out, crash->stack);
    g_string_append_c(out, '\n');
}

// A search for changes shows each number's change after it.
static void append_number(GString *out, uint64_t now, uint64_t before, HeapSearchScope scope) {
    g_string_append(out, text_thousands(now).text);
    if (scope != SEARCH_ALL)
        g_string_append_printf(out, " (%c%s)", now < before ? '-' : '+',
                               text_thousands(now < before ? before - now : now - before).text);
}

static void append_amount(GString *out, const char *label, HeapAmount now, HeapAmount before,
                          HeapSearchScope scope) {
    g_string_append_printf(out, "%18s: ", label);
    append_number(out, now.bytes, before.bytes, scope);
    g_string_append(out, " bytes in ");
    append_number(out, now.blocks, before.blocks, scope);
    g_string_append(out, " blocks\n");
}

static void append_record(GString *out, const LeakReport *report, guint index) {
    const LeakRecord *record = &g_array_index(report->records, LeakRecord, index);
    const HeapHolding *now = &record->now.holding, *before = &record->before;
    append_number(out, now->amount.bytes + now->indirect_bytes,
                  before->amount.bytes + before->indirect_bytes, report->scope);
    if (now->indirect_bytes) {
        g_string_append(out, " (");
        append_number(out, now->amount.bytes, before->amount.bytes, report->scope);
        g_string_append(out, " direct, ");
        append_number(out, now->indirect_bytes, before->indirect_bytes, report->scope);
        g_string_append(out, " indirect)");
    }
    g_string_append(out, " bytes in ");
    append_number(out, now->amount.blocks, before->amount.blocks, report->scope);
    g_string_append_printf(out, " blocks are %s in loss record %s of %s\n",
                           heap_leak_titles[now->kind], text_thousands(index + 1).text,
                           text_thousands(report->records->len).text);
    append_stack(out, record->now.stack);
    g_string_append_c(out, '\n');
}

static bool has_blocks(const LeakTotals *totals) {
    for (HeldKind kind = 0; kind < LEAK_CLASS_COUNT; kind++)
        if (totals->classes[kind].blocks) return true;
    return totals->suppressed.blocks;
}

void memcheck_search(GString *out, const LeakReport *report, const MemcheckView *view) {
    const LeakTotals *now = &report->totals, *before = &report->totals_before;
    if (!has_blocks(now)) {
        if (!view->is_quiet)
            g_string_append(out, "All heap blocks were freed -- no leaks are possible\n\n");
        return;
    }
    for (guint i = 0; i < report->records->len; i++) {
        const LeakRecord *record = &g_array_index(report->records, LeakRecord, i);
        if (record->is_in_scope && !record->is_suppressed &&
            view->shown_classes >> record->now.holding.kind & 1)
            append_record(out, report, i);
    }
    if (view->is_quiet) return;
    g_string_append(out, "LEAK SUMMARY:\n");
    for (HeldKind kind = 0; kind < LEAK_CLASS_COUNT; kind++)
        append_amount(out, heap_leak_titles[kind], now->classes[kind], before->classes[kind],
                      report->scope);
    append_amount(out, "suppressed", now->suppressed, before->suppressed, report->scope);
    g_string_append_c(out, '\n');
}

static void append_usage(GString *out, const HeapUsage *usage) {
    g_string_append(out, "\nHEAP SUMMARY:\n");
    append_amount(out, "in use at exit", usage->at_end, usage->at_end, SEARCH_ALL);
    g_string_append_printf(out, "  total heap usage: %s allocs, %s frees, %s bytes allocated\n\n",
                           text_thousands(usage->allocated.blocks).text,
                           text_thousands(usage->free_count).text,
                           text_thousands(usage->allocated.bytes).text);
}

void memcheck_end(GString *out, const CheckedProgram *program, const MemcheckView *view) {
    const HeapEnd *end = &program->end;
    bool is_followed = end->coverage < COVERAGE_COUNTED;
    if (!view->is_quiet && program->has_ended) append_usage(out, &end->heap);
    bool was_searched = end->was_searched && (is_followed || has_blocks(&program->report.totals));
    if (was_searched && view->rules.leak_check != LEAK_CHECK_NO)
        memcheck_search(out, &program->report, view);
    if (view->is_quiet) return;
    if (!was_searched) g_string_append(out, "Leaks were not sought.\n");
    const ErrorCounts *counts = &program->counts;
    g_string_append_printf(out,
                           "ERROR SUMMARY: %" PRIu64 " errors from %" PRIu64
                           " contexts (suppressed: %" PRIu64 " from %" PRIu64 ")\n",
                           counts->errors, counts->contexts, counts->suppressed_errors,
                           counts->suppressed_contexts);
}
