#include "collect/valgrind/account.h"

#include "collect/attribution/profile_fill.h"
#include "profile/builder.h"

// The files have calls but no paths, and no rows for threads within a part. Calls stay exact when
// paths are folded and threads merged.
enum { PATH_BUDGET = 64, ROW_BUDGET = 0 };

typedef struct {
    bool is_dump;
    uint32_t thread;
    char *label;
} Cut;

static int compare_keys(const void *a, const void *b, G_GNUC_UNUSED void *data) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static void free_cut(void *cut) {
    g_free(((Cut *)cut)->label);
    g_free(cut);
}

static void free_sheet(void *store) {
    thread_store_clear(store);
    g_free(store);
}

void account_init(Account *account, const LedgerOptions *options, CodeMap *code,
                  uint32_t cuts_done) {
    *account = (Account){
        .options = options,
        .code = code,
        .cuts = g_tree_new_full(compare_keys, NULL, NULL, free_cut),
        .sheets = g_tree_new_full(compare_keys, NULL, NULL, free_sheet),
        .cuts_done = cuts_done,
    };
}

void account_clear(Account *account) {
    g_free(account->process.folder);
    g_strfreev(account->process.command);
    g_strfreev(account->process.variables);
    g_tree_unref(account->cuts);
    g_tree_unref(account->sheets);
}

static void *sheet_key(const Account *account, uint32_t cut, uint32_t thread) {
    return GSIZE_TO_POINTER((uint64_t)cut << 32 |
                            (account->options->separate_threads ? thread : 0));
}

void account_file(Account *account, uint32_t cut, uint32_t thread, ThreadCounter *counter) {
    void *key = sheet_key(account, cut, thread);
    ThreadStore *store = g_tree_lookup(account->sheets, key);
    if (!store) {
        store = g_new(ThreadStore, 1);
        thread_store_init(store, account->options->model, ROW_BUDGET, PATH_BUDGET);
        g_tree_insert(account->sheets, key, store);
    }
    ThreadCosts costs;
    BranchCounts branches;
    thread_counter_finish(counter, &costs, &branches);
    branch_counts_clear(&branches);
    thread_store_add(store, &costs, &branches);
}

void account_add_cut(Account *account, const ValgrindNews *news, const char *label) {
    Cut cut = {news->kind == NEWS_DUMP, news->thread_number, g_strdup(label)};
    g_tree_insert(account->cuts, GSIZE_TO_POINTER(news->cuts), g_memdup2(&cut, sizeof cut));
}

static void hand_over(Account *account, void *key, LedgerPart part) {
    const LedgerOptions *options = account->options;
    ThreadStore *store = g_tree_lookup(account->sheets, key);
    if (!store) return;
    g_autoptr(Profile) profile = profile_new();
    for (const SimEvent *event = options->events; *event != SIM_NONE; event++)
        profile_add_event(profile, sim_events[*event].name, ORIGIN_SIMULATED);
    g_autoptr(GPtrArray) threads = thread_store_list(store);
    for (guint i = 0; i < threads->len; i++)
        sim_counts_add(&account->process.counts,
                       &((ThreadCosts *)threads->pdata[i])->thread.counts);
    g_mutex_lock(code_map_lock(account->code));
    profile_fill_costs(profile, options->events, store, account->code, options->keeps_addresses);
    g_mutex_unlock(code_map_lock(account->code));
    part.number = account->dump_count + 1;
    part.thread = (uint32_t)(uintptr_t)key;
    part.profile = profile;
    options->reader.part(options->reader.self, &account->process, &part);
}

static void settle_first_cut(Account *account) {
    GTreeNode *first = g_tree_node_first(account->cuts);
    const Cut *cut = g_tree_node_value(first);
    account->cuts_done = (uint32_t)(uintptr_t)g_tree_node_key(first);
    void *key = sheet_key(account, account->cuts_done, cut->thread);
    if (cut->is_dump) hand_over(account, key, (LedgerPart){.label = cut->label});
    account->dump_count += cut->is_dump;
    g_tree_remove(account->sheets, key);
    g_tree_remove(account->cuts, g_tree_node_key(first));
}

void account_settle(Account *account, uint32_t last_cut) {
    while (account->cuts_done < last_cut &&
           g_tree_lookup(account->cuts, GSIZE_TO_POINTER(account->cuts_done + 1)))
        settle_first_cut(account);
}

void account_close(Account *account, bool in_exec) {
    while (g_tree_nnodes(account->cuts)) settle_first_cut(account);
    // Without separate threads, any sheet but the last ended in a cut of the parent's.
    GTreeNode *node = account->options->separate_threads ? g_tree_node_first(account->sheets)
                                                         : g_tree_node_last(account->sheets);
    for (; node && !in_exec; node = g_tree_node_next(node))
        hand_over(account, g_tree_node_key(node), (LedgerPart){.is_last = true});
    account->options->reader.end(account->options->reader.self, &account->process, in_exec);
}
