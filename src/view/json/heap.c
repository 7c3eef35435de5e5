#include "view/json/heap.h"

#include "base/json.h"
#include "profile/leak_classes.h"

static json_t *text_or_null(const char *text) {
    return text ? json_text(text) : json_null();
}

static json_t *stack_json(CallStack *stack) {
    if (!stack) return json_null();
    const GArray *frames = call_stack_frames(stack);
    json_t *list = json_array();
    for (guint i = 0; i < stack->shown_count; i++) {
        const StackFrame *frame = &g_array_index(frames, StackFrame, i);
        const CodeFile *file = frame->point.file;
        json_array_append_new(
            list, json_pack("{so so so so sb}", "symbol", json_text(frame->name), "file",
                            text_or_null(frame->source.file), "line",
                            frame->source.file ? json_integer(frame->source.line) : json_null(),
                            "dso", text_or_null(file ? code_file_path(file) : NULL), "inlined",
                            frame->is_inlined));
    }
    return list;
}

static json_t *amount_json(HeapAmount amount) {
    return json_pack("{so so}", "bytes", json_count(amount.bytes), "blocks",
                     json_count(amount.blocks));
}

static void add_use(json_t *object, const HeapError *error) {
    static const char *const uses[USE_COUNT] = {"branch", "address", "argument", "buffer"};
    static const char *const origins[ORIGIN_COUNT] = {NULL, "heap", "stack", "request"};
    const char *origin = origins[error->fault.origin];
    json_object_set_new(object, "use", json_string(uses[error->fault.use]));
    json_object_set_new(
        object, "origin",
        origin ? json_pack("{ss so}", "kind", origin, "stack", stack_json(error->origin))
               : json_null());
}

static json_t *error_json(const HeapError *error) {
    const HeapFault *fault = &error->fault;
    g_autofree char *description = heap_error_description(error);
    json_t *block = fault->block ? json_pack("{so sI}", "bytes", json_count(fault->block_bytes),
                                             "offset", (json_int_t)(fault->address - fault->block))
                                 : json_null();
    json_t *object = json_pack(
        "{ss ss so si ss? so so so so so}", "kind", heap_fault_names[fault->kind], "description",
        description, "count", json_count(error->count), "pid", error->pid, "access",
        !fault->size_bytes ? NULL
        : fault->writes    ? "write"
                           : "read",
        "bytes", fault->size_bytes ? json_count(fault->size_bytes) : json_null(), "block", block,
        "stack", stack_json(error->stack), "allocated", stack_json(error->allocated), "freed",
        stack_json(error->freed));
    if (fault->kind == FAULT_UNINITIALISED) add_use(object, error);
    return object;
}

static json_t *crashes_json(const GPtrArray *crashes) {
    json_t *list = json_array();
    for (guint i = 0; i < crashes->len; i++) {
        const HeapCrash *crash = crashes->pdata[i];
        g_autofree char *description = heap_crash_description(crash);
        json_array_append_new(list, json_pack("{si ss so si so}", "signal", crash->death.signal,
                                              "description", description, "count",
                                              json_count(crash->count), "pid", crash->pid, "stack",
                                              stack_json(crash->stack)));
    }
    return list;
}

static json_t *holder_json(const HeapHolder *holder) {
    json_t *object = amount_json(holder->holding.amount);
    if (holder->holding.kind < LEAK_CLASS_COUNT) {
        json_object_set_new(object, "class", json_string(leak_class_names[holder->holding.kind]));
        json_object_set_new(object, "indirect_bytes", json_count(holder->holding.indirect_bytes));
    }
    json_object_set_new(object, "stack", stack_json(holder->stack));
    return object;
}

static json_t *account_json(const HeapTotals *account, HeapView view) {
    json_t *peak = amount_json(account->usage.peak), *holders = json_array();
    for (guint i = 0; i < MIN(view.peak_holders, account->peak_holders->len); i++)
        json_array_append_new(holders, holder_json(account->peak_holders->pdata[i]));
    json_object_set_new(peak, "holders", holders);
    return json_pack("{so so so so}", "allocated", amount_json(account->usage.allocated), "frees",
                     json_count(account->usage.free_count), "at_exit",
                     amount_json(account->usage.at_end), "peak", peak);
}

static json_t *leaks_json(const HeapFindings *findings) {
    json_t *leaks = json_object();
    for (HeldKind kind = 0; kind < LEAK_CLASS_COUNT; kind++)
        json_object_set_new(leaks, leak_class_names[kind],
                            amount_json(heap_leak_total(findings, kind)));
    return leaks;
}

void heap_json(GString *out, const HeapFindings *findings, HeapView view) {
    json_t *command = json_array(), *warnings = json_array();
    json_t *errors = json_array(), *sites = json_array();
    for (char **word = findings->argv; *word; word++)
        json_array_append_new(command, json_text(*word));
    for (guint i = 0; i < warnings_count(&findings->warnings); i++)
        json_array_append_new(warnings, json_text(warnings_at(&findings->warnings, i)));
    for (guint i = 0; i < findings->errors->len; i++)
        json_array_append_new(errors, error_json(findings->errors->pdata[i]));
    for (guint i = 0; i < findings->leaks->len; i++) {
        const HeapHolder *leak = findings->leaks->pdata[i];
        if (view.leak_classes >> leak->holding.kind & 1)
            json_array_append_new(sites, holder_json(leak));
    }
    bool sought = findings->searched_count;
    json_t *document = json_pack(
        "{si so si ss sb sb si si so so so so so so s{so so} sb so}", "schema", 1, "command",
        command, "exit_status", findings->exit_status, "source", "measured", "accesses_checked",
        findings->mode == HEAP_ALL_CHECKS, "uninitialised_checked", findings->checks_definedness,
        "processes", findings->process_count, "processes_searched", findings->searched_count,
        "errors", errors, "crashes", crashes_json(findings->crashes), "leaks",
        sought ? leaks_json(findings) : json_null(), "leak_sites", sites, "heap",
        sought ? account_json(&findings->heap, view) : json_null(), "mappings",
        sought ? account_json(&findings->mapped, view) : json_null(), "suppressed", "errors",
        json_count(findings->suppressed_errors), "leaks", amount_json(findings->suppressed_leaks),
        "complete", !findings->warnings.incomplete, "warnings", warnings);
    json_append_document(out, document, 0);
}
