#include "collect/valgrind/ledger.h"

#include "collect/valgrind/account.h"

#include <string.h>
#include <unistd.h>

enum { LIVE_PATH_BUDGET = 1 << 15 };

typedef struct {
    Account account;
    GQueue threads; // that have not ended, with those that have yet to begin
    bool has_begun, in_exec;
} Process;

typedef struct {
    GList link; // in Process.threads
    Ledger *ledger;
    Process *process;
    const SimThread *thread;
    ThreadCounter *counter;
    uint32_t number, cuts;
    bool collects, is_instrumented;
} Thread;

struct Ledger {
    LedgerOptions options;
    SimObserver observer;
    CounterSetup setup;
    GMutex lock;           // for the rest, every Process, and Thread.cuts
    GHashTable *processes; // a set
    Process *first;        // the first program, until it ends
    pid_t first_pid;       // its true one
};

static void free_process(void *data) {
    Process *process = data;
    for (GList *link; (link = g_queue_pop_head_link(&process->threads));) {
        g_autofree Thread *thread = link->data; // it never began
        thread_counter_zero(thread->counter);
        account_file(&process->account, CUT_NEVER, 0, thread->counter);
    }
    account_clear(&process->account);
    g_free(process);
}

static Process *add_process(Ledger *ledger, uint32_t cuts) {
    Process *process = g_new0(Process, 1);
    account_init(&process->account, &ledger->options, ledger->setup.code, cuts);
    g_hash_table_add(ledger->processes, process);
    return process;
}

static void begin_process(Ledger *ledger, Process *process) {
    process->has_begun = true;
    ledger->options.reader.begin(ledger->options.reader.self, &process->account.process);
}

static void end_process(Ledger *ledger, Process *process) {
    if (process->has_begun) account_close(&process->account, process->in_exec);
    g_hash_table_remove(ledger->processes, process);
}

static pid_t shown_pid(const Ledger *ledger, pid_t pid) {
    return pid == ledger->first_pid ? getpid() : pid;
}

static void set_collects(Thread *thread, bool collects) {
    const LedgerOptions *options = &thread->ledger->options;
    thread->collects = collects;
    if (options->follows_calls)
        thread_counter_set_places(thread->counter, collects,
                                  options->toggles ? !collects : collects);
}

// With a `forker`, the thread is a copy of that one.
static Thread *add_thread(Ledger *ledger, Process *process, Thread *forker) {
    Thread *thread = g_new0(Thread, 1);
    *thread = (Thread){{.data = thread}, ledger, process, .is_instrumented = true};
    thread->counter =
        forker ? thread_counter_copy(forker->counter) : thread_counter_new(&ledger->setup);
    set_collects(thread, forker ? forker->collects : ledger->options.collects_at_start);
    g_queue_push_tail_link(&process->threads, &thread->link);
    return thread;
}

static void *on_spawn(void *state, bool same_process) {
    Thread *parent = state;
    Ledger *ledger = parent->ledger;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ledger->lock);
    Process *process = parent->process;
    if (!same_process) {
        const LedgerProcess *from = &process->account.process;
        process = add_process(ledger, parent->cuts);
        process->account.process = (LedgerProcess){.parent_pid = from->pid,
                                                   .folder = g_strdup(from->folder),
                                                   .command = g_strdupv(from->command),
                                                   .variables = g_strdupv(from->variables),
                                                   .is_forked = true};
    }
    Thread *child = add_thread(ledger, process, same_process ? NULL : parent);
    child->cuts = parent->cuts;
    child->number = parent->number; // until its own news comes
    return child;
}

static void *on_thread_begin(void *self, const SimThread *identity) {
    Ledger *ledger = self;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ledger->lock);
    if (!ledger->first_pid) ledger->first_pid = identity->pid;
    Thread *thread = identity->inheritance;
    if (!thread)
        thread = add_thread(ledger, identity->follows_exec ? add_process(ledger, 0) : ledger->first,
                            NULL);
    thread->thread = identity;
    Process *process = thread->process;
    if (process->has_begun) return thread;
    process->account.process.pid = shown_pid(ledger, identity->pid);
    process->account.process.begun_us = identity->begun_us;
    if (process->account.process.is_forked) begin_process(ledger, process);
    return thread;
}

static void on_mapping(void *self, const SimMapping *mapping) {
    code_map_add_mapping(((Ledger *)self)->setup.code, mapping);
}

static void on_batch(void *state, const BatchResult *batch_result) {
    thread_counter_batch(((Thread *)state)->counter, batch_result);
}

static void take_program(Ledger *ledger, Process *process, const ValgrindNews *news) {
    const char *word = (const char *)(news + 1), *end = word + news->text_bytes;
    LedgerProcess *facts = &process->account.process;
    facts->folder = g_strdup(word);
    facts->parent_pid = facts->pid == getpid() ? getppid() : shown_pid(ledger, news->parent_pid);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    while ((word += strlen(word) + 1) < end && *word) g_strv_builder_add(words, word);
    facts->variables = g_strv_builder_end(words);
    while (++word < end) {
        g_strv_builder_add(words, word);
        word += strlen(word);
    }
    facts->command = g_strv_builder_end(words);
    begin_process(ledger, process);
}

// A dump of all threads together waits until each of them has heard of it, or has ended.
static void settle(Process *process) {
    uint32_t last_cut = CUT_NEVER;
    bool is_shared = !process->account.options->separate_threads;
    if (!process->has_begun || !g_tree_nnodes(process->account.cuts)) return;
    for (const GList *link = process->threads.head; link && is_shared; link = link->next)
        last_cut = MIN(last_cut, ((const Thread *)link->data)->cuts);
    account_settle(&process->account, last_cut);
}

static void cut(Thread *thread, uint32_t number, bool keeps_costs) {
    if (keeps_costs)
        account_file(&thread->process->account, number, thread->number,
                     thread_counter_copy(thread->counter));
    thread_counter_zero(thread->counter);
}

static void take_cuts(Thread *thread, const ValgrindNews *news) {
    bool is_own = news->kind == NEWS_ZERO || news->kind == NEWS_DUMP;
    if (news->cuts - is_own != thread->cuts && !thread->ledger->options.separate_threads)
        cut(thread, thread->cuts + 1, true);
    if (is_own) {
        cut(thread, news->cuts, news->kind == NEWS_DUMP);
        account_add_cut(&thread->process->account, news,
                        news->text_bytes ? (const char *)(news + 1) : NULL);
    }
    thread->cuts = news->cuts;
    settle(thread->process);
}

static void take_news(Thread *thread, const ValgrindNews *news) {
    Ledger *ledger = thread->ledger;
    thread->number = news->thread_number;
    if (thread->is_instrumented && !news->instrumented)
        thread_counter_forget_calls(thread->counter);
    thread->is_instrumented = news->instrumented;
    if (news->kind == NEWS_TOGGLE) set_collects(thread, !thread->collects);
    if (news->kind != NEWS_PROGRAM && news->cuts == thread->cuts) return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ledger->lock);
    if (news->kind != NEWS_PROGRAM)
        take_cuts(thread, news);
    else if (!thread->process->has_begun)
        take_program(ledger, thread->process, news);
}

static void on_mark(void *state, const SimMark *mark) {
    Thread *thread = state;
    if (mark->kind == MARK_VALGRIND)
        take_news(thread, mark->news);
    else if (thread->is_instrumented &&
             (mark->kind == MARK_SIGNAL_ENTER || mark->kind == MARK_SIGNAL_RETURN))
        thread_counter_signal(thread->counter, mark);
}

static void on_thread_end(void *state) {
    g_autofree Thread *thread = state;
    Ledger *ledger = thread->ledger;
    Process *process = thread->process;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ledger->lock);
    account_file(&process->account, ledger->options.separate_threads ? CUT_NEVER : thread->cuts + 1,
                 thread->number, thread->counter);
    g_queue_unlink(&process->threads, &thread->link);
    process->in_exec |= thread->thread->ends_in_exec;
    settle(process);
    // Where processes share a file's name, that of the first must be the one that stays.
    bool waits = process->account.process.pid == getpid() && !process->in_exec;
    if (!process->threads.length && !waits) end_process(ledger, process);
}

Ledger *ledger_new(const LedgerOptions *options) {
    Ledger *ledger = g_new0(Ledger, 1);
    ledger->options = *options;
    ledger->setup = (CounterSetup){.code = code_map_new(NULL),
                                   .follows_calls = options->follows_calls,
                                   .only_costs = true,
                                   .path_budget = LIVE_PATH_BUDGET};
    code_map_set_toggles(ledger->setup.code, options->toggles);
    ledger->observer = (SimObserver){.self = ledger,
                                     .wants_return_slots = options->follows_calls,
                                     .wants_only_cache_misses = true,
                                     .mapping = on_mapping,
                                     .thread_begin = on_thread_begin,
                                     .batch_result = on_batch,
                                     .mark = on_mark,
                                     .spawn = on_spawn,
                                     .thread_end = on_thread_end};
    g_mutex_init(&ledger->lock);
    ledger->processes = g_hash_table_new_full(NULL, NULL, free_process, NULL);
    ledger->first = add_process(ledger, 0);
    ledger->first->account.process = (LedgerProcess){.pid = getpid(),
                                                     .parent_pid = getppid(),
                                                     .folder = g_get_current_dir(),
                                                     .command = g_strdupv(options->argv)};
    begin_process(ledger, ledger->first);
    return ledger;
}

void ledger_free(Ledger *ledger) {
    g_hash_table_unref(ledger->processes);
    code_map_free(ledger->setup.code);
    g_mutex_clear(&ledger->lock);
    g_free(ledger);
}

const SimObserver *ledger_observer(const Ledger *ledger) {
    return &ledger->observer;
}

void ledger_finish(Ledger *ledger) {
    g_autoptr(GList) left = g_hash_table_get_keys(ledger->processes);
    for (int is_first = 0; is_first <= 1; is_first++) {
        for (GList *link = left; link; link = link->next) {
            Process *process = link->data;
            if (process && (process->account.process.pid == getpid()) == is_first)
                end_process(ledger, g_steal_pointer(&link->data));
        }
    }
}
