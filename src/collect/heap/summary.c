#include "collect/heap/summary.h"

#include "base/numbers.h"

// The C library maps less than this for itself, so more suggests an allocator of the program's own.
enum { NOTABLE_UNFOLLOWED_BYTES = 64 << 10 };

typedef enum {
    CONCERN_UNSOUGHT,
    CONCERN_NO_MALLOC,
    CONCERN_COUNTED,
    CONCERN_OBSERVED,
    CONCERN_PARTIAL,
    FIRST_MILD_CONCERN, // from here on they leave the result complete
    CONCERN_OWN_OPERATORS = FIRST_MILD_CONCERN,
    CONCERN_OWN_MEMORY,
    CONCERN_COUNT,
} CoverageConcern;

// Each follows the name of a process.
static const char *const warnings[CONCERN_COUNT] = {
    [CONCERN_UNSOUGHT] = "was killed outright, left running, or kept by its seccomp filter from "
                         "stopping its threads, so its leaks were not sought",
    [CONCERN_NO_MALLOC] =
        "had no malloc that misscope could find, so its allocator was not followed",
    [CONCERN_COUNTED] = "had an unknown allocator with more ways in than malloc and its relatives, "
                        "so its blocks were counted but not checked; to check them, build it with "
                        "the C library's malloc",
    [CONCERN_OBSERVED] = "had an unknown allocator, which was left in place, so the bounds of its "
                         "blocks were not checked; to check them, build it with the C library's "
                         "malloc",
    [CONCERN_PARTIAL] = "used its allocator's own heaps or arenas, whose blocks were not checked",
    [CONCERN_OWN_OPERATORS] = "had its own allocator or its own operator new or delete, so "
                              "mismatched frees were not sought",
    [CONCERN_OWN_MEMORY] = "also took memory straight from the kernel; if that feeds an allocator "
                           "of its own, misscope cannot follow it, and has not checked its blocks",
};

struct HeapSummary {
    HeapFindings *findings;
    GHashTable *errors, *leaks; // sets of those in the findings
    struct {
        unsigned count;
        char *example;
    } concerned[CONCERN_COUNT];
};

HeapSummary *summary_new(HeapFindings *findings) {
    HeapSummary summary = {findings, heap_errors_new(NULL), .leaks = heap_holders_new()};
    return g_memdup2(&summary, sizeof summary);
}

void summary_free(HeapSummary *summary) {
    g_hash_table_unref(summary->errors);
    g_hash_table_unref(summary->leaks);
    for (CoverageConcern concern = 0; concern < CONCERN_COUNT; concern++)
        g_free(summary->concerned[concern].example);
    g_free(summary);
}

void summary_add_error(HeapSummary *summary, const HeapError *occurrence, bool is_suppressed) {
    summary->findings->suppressed_errors += is_suppressed;
    if (is_suppressed) return;
    HeapError *error = g_hash_table_lookup(summary->errors, occurrence);
    if (!error) {
        error = g_memdup2(occurrence, sizeof *occurrence);
        g_hash_table_add(summary->errors, error);
        g_ptr_array_add(summary->findings->errors, error);
    }
    error->count++;
}

static gboolean crashes_equal(const void *left, const void *right) {
    const HeapCrash *a = left, *b = right;
    return a->stack == b->stack && a->death.signal == b->death.signal;
}

void summary_add_crash(HeapSummary *summary, HeapCrash crash) {
    GPtrArray *crashes = summary->findings->crashes;
    guint index = crashes->len;
    if (!g_ptr_array_find_with_equal_func(crashes, &crash, crashes_equal, &index))
        g_ptr_array_add(crashes, g_memdup2(&crash, sizeof crash));
    ((HeapCrash *)crashes->pdata[index])->count++;
}

static void add_leaks(HeapSummary *summary, const LeakReport *report) {
    heap_amount_add(&summary->findings->suppressed_leaks, report->totals.suppressed);
    for (guint i = 0; i < report->records->len; i++) {
        const LeakRecord *record = &g_array_index(report->records, LeakRecord, i);
        if (record->suppression || !record->now.holding.amount.blocks) continue;
        HeapHolder *holder = g_hash_table_lookup(summary->leaks, &record->now);
        if (holder) {
            heap_holding_add(&holder->holding, &record->now.holding);
            continue;
        }
        holder = g_memdup2(&record->now, sizeof record->now);
        g_hash_table_add(summary->leaks, holder);
        g_ptr_array_add(summary->findings->leaks, holder);
    }
}

static void add_usage(HeapTotals *totals, const HeapUsage *usage, const GArray *holders,
                      HeldKind peak_kind) {
    heap_amount_add(&totals->usage.allocated, usage->allocated);
    heap_amount_add(&totals->usage.at_end, usage->at_end);
    totals->usage.free_count += usage->free_count;
    if (usage->peak.bytes <= totals->usage.peak.bytes) return;
    totals->usage.peak = usage->peak;
    g_ptr_array_set_size(totals->peak_holders, 0);
    for (guint i = 0; i < holders->len; i++) {
        const HeapHolder *holder = &g_array_index(holders, HeapHolder, i);
        if (holder->holding.kind == peak_kind)
            g_ptr_array_add(totals->peak_holders, g_memdup2(holder, sizeof *holder));
    }
}

static LeakSearch search_of(const CheckedProgram *program) {
    if (program->has_ended && program->end.coverage == COVERAGE_NONE) return LEAKS_NOT_FOLLOWED;
    return program->end.was_searched ? LEAKS_SOUGHT : LEAKS_NOT_SOUGHT;
}

static void note_if(HeapSummary *summary, CoverageConcern concern, bool holds,
                    const CheckedProgram *program) {
    if (holds && !summary->concerned[concern].count++)
        summary->concerned[concern].example =
            g_path_get_basename(program->info.command[0] ? program->info.command[0] : "a process");
}

void summary_add_program(HeapSummary *summary, const CheckedProgram *program, bool is_first) {
    HeapFindings *findings = summary->findings;
    const HeapEnd *end = &program->end;
    LeakSearch search = search_of(program);
    if (is_first) findings->search = search;
    findings->process_count++;
    findings->searched_count += search == LEAKS_SOUGHT;
    findings->warnings.incomplete |= search != LEAKS_SOUGHT;
    if (program->has_ended) add_leaks(summary, &program->report);
    add_usage(&findings->heap, &end->heap, program->holders, HELD_AT_PEAK);
    add_usage(&findings->mapped, &end->mapped, program->holders, HELD_MAPPED_AT_PEAK);

    note_if(summary, CONCERN_UNSOUGHT, search == LEAKS_NOT_SOUGHT, program);
    note_if(summary, CONCERN_NO_MALLOC, search == LEAKS_NOT_FOLLOWED && !is_first, program);
    note_if(summary, CONCERN_COUNTED, end->coverage == COVERAGE_COUNTED, program);
    note_if(summary, CONCERN_OBSERVED, end->coverage == COVERAGE_OBSERVED, program);
    note_if(summary, CONCERN_PARTIAL, end->coverage == COVERAGE_PARTIAL, program);
    note_if(summary, CONCERN_OWN_OPERATORS, end->has_own_operators, program);
    note_if(summary, CONCERN_OWN_MEMORY,
            end->coverage == COVERAGE_WHOLE && end->unfollowed_bytes >= NOTABLE_UNFOLLOWED_BYTES,
            program);
}

static int compare_holders(const void *left, const void *right) {
    const HeapHolding *a = &(*(HeapHolder *const *)left)->holding;
    const HeapHolding *b = &(*(HeapHolder *const *)right)->holding;
    if (a->kind != b->kind) return COMPARE(a->kind, b->kind);
    return COMPARE(b->amount.bytes + b->indirect_bytes, a->amount.bytes + a->indirect_bytes);
}

static void warn(HeapSummary *summary, CoverageConcern concern) {
    unsigned count = summary->concerned[concern].count;
    const char *example = summary->concerned[concern].example;
    if (!count) return;
    Warnings *all = &summary->findings->warnings;
    if (count == 1)
        warnings_add(all, "%s %s", example, warnings[concern]);
    else
        warnings_add(all, "%u processes, such as %s, each %s", count, example, warnings[concern]);
}

void summary_finish(HeapSummary *summary) {
    HeapFindings *findings = summary->findings;
    g_ptr_array_sort(findings->leaks, compare_holders);
    g_ptr_array_sort(findings->heap.peak_holders, compare_holders);
    g_ptr_array_sort(findings->mapped.peak_holders, compare_holders);
    findings->process_count = MAX(findings->process_count, 1);
    for (CoverageConcern concern = 0; concern < FIRST_MILD_CONCERN; concern++) {
        findings->warnings.incomplete |= summary->concerned[concern].count > 0;
        warn(summary, concern);
    }
    findings->grave_warning_count = warnings_count(&findings->warnings);
    for (CoverageConcern concern = FIRST_MILD_CONCERN; concern < CONCERN_COUNT; concern++)
        warn(summary, concern);
    if (!findings->searched_count || findings->heap.usage.allocated.blocks) return;
    // Its heap is then in the memory that it mapped, or its own malloc has been inlined.
    findings->warnings.incomplete |= summary->concerned[CONCERN_OWN_MEMORY].count ||
                                     summary->concerned[CONCERN_OWN_OPERATORS].count;
    warnings_add(&findings->warnings,
                 "the program never called malloc or new; if it has an allocator of "
                 "its own, misscope cannot follow it");
}
