#include "collect/valgrind/dumps.h"

#include "collect/attribution/profile_fill.h"
#include "profile/builder.h"

// Valgrind's files have calls but no paths, and no rows for the threads within a dump. Calls stay
// exact when paths are folded and threads merged, so the budgets are as small as can be.
enum { PATH_BUDGET = 64, ROW_BUDGET = 0 };

typedef struct {
    bool is_dump;
    uint32_t thread;
    char *label;
} DumpBoundary;

static int compare_keys(const void *a, const void *b, G_GNUC_UNUSED void *data) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static void free_boundary(void *boundary) {
    g_free(((DumpBoundary *)boundary)->label);
    g_free(boundary);
}

static void free_store(void *store) {
    thread_store_clear(store);
    g_free(store);
}

void dumps_init(PendingDumps *dumps, const ValgrindMode *mode, const CpuModel *model, CodeMap *code,
                uint32_t boundaries_done) {
    *dumps = (PendingDumps){
        .mode = mode,
        .model = model,
        .code = code,
        .boundaries = g_tree_new_full(compare_keys, NULL, NULL, free_boundary),
        .filed = g_tree_new_full(compare_keys, NULL, NULL, free_store),
        .boundaries_done = boundaries_done,
    };
}

void dumps_clear(PendingDumps *dumps) {
    program_info_clear(&dumps->program.info);
    g_tree_unref(dumps->boundaries);
    g_tree_unref(dumps->filed);
}

static void *filing_key(const PendingDumps *dumps, uint32_t boundary, uint32_t thread) {
    return GSIZE_TO_POINTER((uint64_t)boundary << 32 |
                            (dumps->mode->separate_threads ? thread : 0));
}

void dumps_file(PendingDumps *dumps, uint32_t boundary, uint32_t thread, ThreadCounter *counter) {
    void *key = filing_key(dumps, boundary, thread);
    ThreadStore *store = g_tree_lookup(dumps->filed, key);
    if (!store) {
        store = g_new(ThreadStore, 1);
        thread_store_init(store, dumps->model, ROW_BUDGET, PATH_BUDGET);
        g_tree_insert(dumps->filed, key, store);
    }
    ThreadCosts costs;
    BranchCounts branches;
    thread_counter_finish(counter, &costs, &branches);
    branch_counts_clear(&branches);
    thread_store_add(store, &costs, &branches);
}

void dumps_add_boundary(PendingDumps *dumps, const ValgrindMessage *message, const char *label) {
    DumpBoundary boundary = {message->kind == VALGRIND_SAYS_DUMP, message->thread_number,
                             g_strdup(label)};
    g_tree_insert(dumps->boundaries, GSIZE_TO_POINTER(message->boundaries),
                  g_memdup2(&boundary, sizeof boundary));
}

static void hand_over(PendingDumps *dumps, void *key, CostDump dump) {
    const ValgrindMode *mode = dumps->mode;
    ThreadStore *store = g_tree_lookup(dumps->filed, key);
    if (!store) return;
    g_autoptr(Profile) profile = profile_new();
    for (const SimEvent *event = mode->events; *event != SIM_NONE; event++)
        profile_add_event(profile, valgrind_mode_event_name(*event), ORIGIN_SIMULATED);
    g_autoptr(GPtrArray) threads = thread_store_list(store);
    for (guint i = 0; i < threads->len; i++)
        sim_counts_add(&dumps->program.counts, &((ThreadCosts *)threads->pdata[i])->thread.counts);
    g_autoptr(GArray) jumps = g_array_new(FALSE, FALSE, sizeof(CallgrindJump));
    if (dumps->contexts) {
        KeyCounts sum = {0};
        for (guint i = 0; i < threads->len; i++)
            key_counts_merge(&sum, &((ThreadCosts *)threads->pdata[i])->extra);
        contexts_fill(dumps->contexts, &sum, profile, jumps);
        key_counts_clear(&sum);
    } else {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(code_map_lock(dumps->code));
        profile_fill_costs(profile, mode->events, store, dumps->code, mode->keeps_addresses);
    }
    dump.jumps = jumps;
    dump.number = dumps->dump_count + 1;
    dump.thread = (uint32_t)(uintptr_t)key;
    dump.profile = profile;
    mode->listener.dump(mode->listener.self, &dumps->program, &dump);
}

static void settle_first_boundary(PendingDumps *dumps) {
    GTreeNode *first = g_tree_node_first(dumps->boundaries);
    const DumpBoundary *boundary = g_tree_node_value(first);
    dumps->boundaries_done = (uint32_t)(uintptr_t)g_tree_node_key(first);
    void *key = filing_key(dumps, dumps->boundaries_done, boundary->thread);
    if (boundary->is_dump) hand_over(dumps, key, (CostDump){.label = boundary->label});
    dumps->dump_count += boundary->is_dump;
    g_tree_remove(dumps->filed, key);
    g_tree_remove(dumps->boundaries, g_tree_node_key(first));
}

void dumps_trigger(PendingDumps *dumps, uint32_t boundary, uint32_t thread, const char *reason) {
    void *key = filing_key(dumps, boundary, thread);
    if (reason) hand_over(dumps, key, (CostDump){.trigger = reason});
    dumps->dump_count += reason != NULL;
    g_tree_remove(dumps->filed, key);
}

void dumps_settle(PendingDumps *dumps, uint32_t last_boundary) {
    while (dumps->boundaries_done < last_boundary &&
           g_tree_lookup(dumps->boundaries, GSIZE_TO_POINTER(dumps->boundaries_done + 1)))
        settle_first_boundary(dumps);
}

void dumps_close(PendingDumps *dumps, bool in_exec) {
    while (g_tree_nnodes(dumps->boundaries)) settle_first_boundary(dumps);
    // Without separate threads, all that was filed before the last belongs to a boundary of
    // the parent's.
    GTreeNode *node = dumps->mode->separate_threads ? g_tree_node_first(dumps->filed)
                                                    : g_tree_node_last(dumps->filed);
    for (; node && !in_exec; node = g_tree_node_next(node))
        hand_over(dumps, g_tree_node_key(node), (CostDump){.is_last = true});
    dumps->mode->listener.end(dumps->mode->listener.self, &dumps->program, in_exec);
}
