#include "collect/heap/program.h"

#include "base/numbers.h"

// Errors are one if they agree in this many frames, as in Memcheck.
enum { ERROR_FRAMES = 4 };

static guint hash_error(const void *error) {
    return call_stack_hash(((const HeapError *)error)->stack, ERROR_FRAMES);
}

static gboolean errors_equal(const void *left, const void *right) {
    const HeapError *a = left, *b = right;
    return a->fault.kind == b->fault.kind && a->fault.writes == b->fault.writes &&
           a->fault.use == b->fault.use &&
           (a->fault.kind != FAULT_OPEN_DESCRIPTOR || a->fault.address == b->fault.address) &&
           (a->fault.kind != FAULT_UNINITIALISED ||
            strcmp(a->fault.parameter, b->fault.parameter) == 0) &&
           call_stack_equal(a->stack, b->stack, ERROR_FRAMES);
}

GHashTable *heap_errors_new(GDestroyNotify free_error) {
    return g_hash_table_new_full(hash_error, errors_equal, free_error, NULL);
}

static CheckedProgram *empty_program(ProgramInfo info) {
    CheckedProgram *program = g_new0(CheckedProgram, 1);
    program->info = info;
    program->info.begun_us = g_get_monotonic_time();
    program->errors = heap_errors_new(g_free);
    program->uses = g_array_new(FALSE, FALSE, sizeof(SuppressionUse));
    program->thread_numbers = g_hash_table_new(NULL, NULL);
    program->holders = g_array_new(FALSE, FALSE, sizeof(HeapHolder));
    program->report.records = g_array_new(FALSE, FALSE, sizeof(LeakRecord));
    return program;
}

CheckedProgram *program_new(const char *text, size_t text_bytes) {
    CheckedProgram *program = empty_program((ProgramInfo){0});
    program_info_read(&program->info, text, text_bytes);
    return program;
}

CheckedProgram *program_fork(const CheckedProgram *parent) {
    CheckedProgram *child = empty_program(program_info_fork(&parent->info));
    GHashTableIter each;
    g_hash_table_iter_init(&each, parent->errors);
    for (void *error; g_hash_table_iter_next(&each, &error, NULL);)
        g_hash_table_add(child->errors, g_memdup2(error, sizeof(HeapError)));
    child->counts = parent->counts;
    g_array_append_vals(child->uses, parent->uses->data, parent->uses->len);
    child->report.totals = parent->report.totals;
    g_array_append_vals(child->report.records, parent->report.records->data,
                        parent->report.records->len);
    return child;
}

void program_drop_lists(CheckedProgram *program) {
    g_hash_table_remove_all(program->errors);
    g_free(g_array_steal(program->holders, NULL));
    g_free(g_array_steal(program->report.records, NULL));
}

void program_free(CheckedProgram *program) {
    program_info_clear(&program->info);
    g_hash_table_unref(program->errors);
    g_array_unref(program->uses);
    g_hash_table_unref(program->thread_numbers);
    g_array_unref(program->holders);
    g_array_unref(program->report.records);
    g_free(program);
}

static void count_error(ErrorCounts *counts, bool is_suppressed, bool is_new) {
    *(is_suppressed ? &counts->suppressed_errors : &counts->errors) += 1;
    *(is_suppressed ? &counts->suppressed_contexts : &counts->contexts) += is_new;
}

static SuppressionUse *use_of(CheckedProgram *program, const Suppression *suppression) {
    guint i = 0;
    while (i < program->uses->len &&
           g_array_index(program->uses, SuppressionUse, i).suppression != suppression)
        i++;
    if (i == program->uses->len)
        g_array_append_vals(program->uses, &(SuppressionUse){.suppression = suppression}, 1);
    return &g_array_index(program->uses, SuppressionUse, i);
}

static int compare_numbers(const void *left, const void *right) {
    return COMPARE((*(HeapError *const *)left)->number, (*(HeapError *const *)right)->number);
}

GPtrArray *program_errors(const CheckedProgram *program) {
    GPtrArray *errors = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, program->errors);
    for (void *error; g_hash_table_iter_next(&each, &error, NULL);) g_ptr_array_add(errors, error);
    g_ptr_array_sort(errors, compare_numbers);
    return errors;
}

unsigned program_thread_number(CheckedProgram *program, int32_t tid) {
    GHashTable *numbers = program->thread_numbers;
    if (!tid) return 1;
    if (!g_hash_table_contains(numbers, GINT_TO_POINTER(tid)))
        g_hash_table_insert(numbers, GINT_TO_POINTER(tid),
                            GUINT_TO_POINTER(g_hash_table_size(numbers) + 2));
    return GPOINTER_TO_UINT(g_hash_table_lookup(numbers, GINT_TO_POINTER(tid)));
}

const HeapError *program_add_error(CheckedProgram *program, const HeapError *found,
                                   Suppressor *suppressor) {
    HeapError *error = g_hash_table_lookup(program->errors, found);
    if (!error) {
        error = g_memdup2(found, sizeof *found);
        error->suppression = suppressor_takes_error(suppressor, error);
        error->number = g_hash_table_size(program->errors);
        g_hash_table_add(program->errors, error);
    }
    error->count++;
    program->faults_read++;
    if (error->suppression) use_of(program, error->suppression)->count++;
    count_error(&program->counts, error->suppression, error->count == 1);
    return error;
}

static uint64_t lost_bytes(const HeapHolding *holding) {
    return holding->amount.bytes + holding->indirect_bytes;
}

// Memcheck's order, in which the worse class comes later.
static int compare_records(const void *left, const void *right) {
    const HeapHolding *a = &((const LeakRecord *)left)->now.holding;
    const HeapHolding *b = &((const LeakRecord *)right)->now.holding;
    if (lost_bytes(a) != lost_bytes(b)) return COMPARE(lost_bytes(a), lost_bytes(b));
    if (a->kind != b->kind) return COMPARE(b->kind, a->kind);
    return COMPARE(a->amount.blocks, b->amount.blocks);
}

static bool is_in_scope(const LeakRecord *record, HeapSearchScope scope) {
    const HeapHolding *now = &record->now.holding, *before = &record->before;
    if (scope == SEARCH_ALL) return now->amount.blocks;
    if (scope == SEARCH_CHANGED)
        return now->amount.bytes != before->amount.bytes ||
               now->amount.blocks != before->amount.blocks ||
               now->indirect_bytes != before->indirect_bytes;
    return now->amount.bytes > before->amount.bytes || now->amount.blocks > before->amount.blocks ||
           now->indirect_bytes > before->indirect_bytes;
}

// The records of the last search stay for one more, with nothing in them if their blocks have gone.
// Two stacks of a recorder can be one here, when a library has been unloaded between them.
static void renew_records(GArray *records, const GArray *holders) {
    guint count = 0;
    for (guint i = 0; i < records->len; i++) {
        LeakRecord old = g_array_index(records, LeakRecord, i);
        if (old.now.holding.amount.blocks)
            g_array_index(records, LeakRecord, count++) = (LeakRecord){
                {{.kind = old.now.holding.kind}, old.now.stack}, .before = old.now.holding};
    }
    // The table points into the array, which must therefore not move.
    g_array_set_size(records, count + holders->len);
    LeakRecord *all = (LeakRecord *)(void *)records->data;
    g_autoptr(GHashTable) known = heap_holders_new();
    for (guint i = 0; i < count; i++) g_hash_table_add(known, &all[i].now);
    for (guint i = 0; i < holders->len; i++) {
        const HeapHolder *holder = &g_array_index(holders, HeapHolder, i);
        if (holder->holding.kind >= LEAK_CLASS_COUNT) continue;
        HeapHolder *same = g_hash_table_lookup(known, holder);
        if (same) {
            heap_holding_add(&same->holding, &holder->holding);
        } else {
            all[count] = (LeakRecord){.now = *holder};
            g_hash_table_add(known, &all[count++].now);
        }
    }
    g_array_set_size(records, count);
}

static int compare_first_frames(const void *left, const void *right, void *frame_count) {
    const HeapHolder *a = left, *b = right;
    const guint most = GPOINTER_TO_UINT(frame_count);
    const guint a_count = MIN(most, a->stack->count), b_count = MIN(most, b->stack->count);
    if (a->holding.kind != b->holding.kind) return COMPARE(a->holding.kind, b->holding.kind);
    if (a_count != b_count) return COMPARE(a_count, b_count);
    return memcmp(a->stack->points, b->stack->points, a_count * sizeof(CodePoint));
}

// Holders of one class that agree in their first frames get the stack of the first of them.
static void blur_stacks(GArray *holders, guint frame_count) {
    g_array_sort_with_data(holders, compare_first_frames, GUINT_TO_POINTER(frame_count));
    for (guint i = 1; i < holders->len; i++) {
        HeapHolder *holder = &g_array_index(holders, HeapHolder, i);
        if (compare_first_frames(holder - 1, holder, GUINT_TO_POINTER(frame_count)) == 0)
            holder->stack = holder[-1].stack;
    }
}

void program_finish_search(CheckedProgram *program, HeapSearch search, const MemcheckRules *rules,
                           Suppressor *suppressor) {
    LeakReport *report = &program->report;
    *report = (LeakReport){search.scope, report->records, .totals_before = report->totals};
    for (guint i = 0; i < program->uses->len; i++)
        g_array_index(program->uses, SuppressionUse, i).leaked = (HeapAmount){0};
    if (rules->leak_frames) blur_stacks(program->holders, rules->leak_frames);
    renew_records(report->records, program->holders);
    g_array_sort(report->records, compare_records);
    for (guint i = 0; i < report->records->len; i++) {
        LeakRecord *record = &g_array_index(report->records, LeakRecord, i);
        const HeapHolding *holding = &record->now.holding;
        record->suppression = suppressor_takes_leak(suppressor, &record->now);
        record->is_in_scope = !search.is_summary && is_in_scope(record, search.scope);
        heap_amount_add(record->suppression ? &report->totals.suppressed
                                            : &report->totals.classes[holding->kind],
                        holding->amount);
        if (record->suppression && holding->amount.blocks) {
            use_of(program, record->suppression)->count++;
            heap_amount_add(&use_of(program, record->suppression)->leaked, holding->amount);
        }
        if (record->is_in_scope && rules->error_classes >> holding->kind & 1)
            count_error(&program->counts, record->suppression, true);
    }
}
