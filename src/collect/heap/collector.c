#include "collect/heap/collector.h"

#include "collect/attribution/code_map.h"
#include "collect/heap/message_reader.h"
#include "collect/heap/summary.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FIRST_PROGRAM = 1 };

struct Collector {
    GMutex lock;
    const HeapCheckOptions *options;
    HeapFindings *findings;
    Suppressor *suppressor;
    Summary *summary;
    // CheckedPrograms by number. A child of fork may start after its parent has ended, so those
    // that have ended stay too, without their lists.
    GHashTable *programs;
    pid_t first_pid;
};

static CheckedProgram *program_numbered(const Collector *collector, uint32_t number) {
    return g_hash_table_lookup(collector->programs, GUINT_TO_POINTER(number));
}

static void add_program(Collector *collector, uint32_t number, CheckedProgram *program) {
    g_hash_table_insert(collector->programs, GUINT_TO_POINTER(number), program);
}

// By Memcheck's rules, a child of fork has been made already, from its parent at that moment.
static void take_start(Collector *collector, const UnpackedMessage *unpacked, pid_t pid) {
    const HeapMessage *message = &unpacked->message;
    const HeapStart *start = &message->start;
    CheckedProgram *program = program_numbered(collector, message->program);
    const CheckedProgram *parent = program_numbered(collector, start->forked_from);
    if (!program) {
        program = program_new(unpacked->text, start->text_bytes);
        add_program(collector, message->program, program);
        if (parent) {
            g_strfreev(program->command);
            program->command = g_strdupv(parent->command);
        }
    }
    program->pid = pid;
    program->parent_pid = parent ? parent->pid : start->parent_pid;
    if (message->program == FIRST_PROGRAM) collector->first_pid = pid;
    const HeapListener *listener = collector->options->listener;
    if (listener) listener->start(listener->self, program);
}

static void take_fault(Collector *collector, CheckedProgram *program,
                       const UnpackedMessage *unpacked, pid_t pid) {
    CallStack *const *stacks = unpacked->stacks;
    HeapError found = {unpacked->message.fault, stacks[0], stacks[1], stacks[2], .pid = pid};
    const HeapError *error = program_add_error(program, &found, collector->suppressor);
    summary_add_error(collector->summary, &found, error->is_suppressed);
    const HeapListener *listener = collector->options->listener;
    if (listener && error->count == 1 && !error->is_suppressed)
        listener->error(listener->self, program, error);
}

static void take_death(Collector *collector, CheckedProgram *program, HeapCrash crash) {
    program->has_crashed = true;
    summary_add_crash(collector->summary, crash);
    const HeapListener *listener = collector->options->listener;
    if (listener) listener->crash(listener->self, program, &crash);
}

static void take_search(Collector *collector, CheckedProgram *program, HeapSearch search) {
    program_finish_search(program, search, collector->options->rules.error_classes,
                          collector->suppressor);
    g_array_set_size(program->holders, 0);
    const HeapListener *listener = collector->options->listener;
    if (listener) listener->search(listener->self, program);
}

static void conclude(Collector *collector, CheckedProgram *program) {
    summary_add_program(collector->summary, program, program->pid == collector->first_pid);
    const HeapListener *listener = collector->options->listener;
    if (listener) listener->end(listener->self, program);
    program_drop_lists(program);
}

static void take_end(Collector *collector, CheckedProgram *program, const HeapEnd *end) {
    const MemcheckRules *rules = &collector->options->rules;
    program->has_ended = true;
    program->end = *end;
    program_finish_search(program, (HeapSearch){SEARCH_ALL, rules->leak_check != LEAK_CHECK_FULL},
                          rules->error_classes, collector->suppressor);
    conclude(collector, program);
}

static void give_answer(HeapAnswer *place, HeapAnswerState state) {
    atomic_store(&place->state, state);
    syscall(SYS_futex, &place->state, FUTEX_WAKE, 1);
}

static void take_question(Collector *collector, CheckedProgram *program,
                          const UnpackedMessage *unpacked) {
    const HeapMessage *message = &unpacked->message;
    HeapAnswer *answer = unpacked->answer;
    if (answer && program->faults_read < message->fault_count) {
        give_answer(answer, ANSWER_ASK_AGAIN);
        return;
    }
    if (message->kind == HEAP_SAYS_FORK && !program_numbered(collector, message->child))
        add_program(collector, message->child, program_fork(program));
    if (message->kind == HEAP_SAYS_SEARCH) take_search(collector, program, message->search);
    if (message->kind == HEAP_SAYS_END) take_end(collector, program, &message->end);
    if (!answer) return;
    answer->error_count = program->counts.errors;
    answer->exit_status = program->counts.errors ? collector->options->rules.error_exitcode : 0;
    memcpy(answer->leaks, program->report.totals.classes, sizeof answer->leaks);
    answer->suppressed_leaks = program->report.totals.suppressed;
    give_answer(answer, ANSWER_GIVEN);
}

static bool on_message(void *self, const SimHeapMessage *packed) {
    Collector *collector = self;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&collector->lock);
    UnpackedMessage unpacked;
    if (!message_unpack(packed, collector->findings, &unpacked)) return false;
    const HeapMessage *message = &unpacked.message;
    if (message->kind == HEAP_SAYS_START) take_start(collector, &unpacked, packed->pid);
    CheckedProgram *program = program_numbered(collector, message->program);
    if (!program) return false;
    CallStack *stack = unpacked.stacks[0];
    if (message->kind == HEAP_SAYS_FAULT) take_fault(collector, program, &unpacked, packed->pid);
    if (message->kind == HEAP_SAYS_HOLDING)
        g_array_append_vals(program->holders, &(HeapHolder){message->holding, stack}, 1);
    if (message->kind == HEAP_SAYS_DEATH)
        take_death(collector, program, (HeapCrash){message->death, stack, .pid = packed->pid});
    if (message->kind == HEAP_SAYS_EXEC || message->kind == HEAP_SAYS_EXEC_FAILED)
        program->is_in_exec = message->kind == HEAP_SAYS_EXEC;
    if (message->kind >= HEAP_FIRST_QUESTION) take_question(collector, program, &unpacked);
    return true;
}

static void on_mapping(void *self, const SimMapping *mapping) {
    code_map_add_mapping(((Collector *)self)->findings->code, mapping);
}

static void *on_thread_begin(void *self, const SimThread *thread) {
    (void)self, (void)thread;
    return NULL;
}

static void on_thread_end(void *state) {
    (void)state;
}

Collector *collector_new(const HeapCheckOptions *options, HeapFindings *findings,
                         SimObserver *observer) {
    findings->stacks = message_stacks_new();
    findings->code = code_map_new(NULL);
    Collector *collector = g_new0(Collector, 1);
    g_mutex_init(&collector->lock);
    collector->options = options;
    collector->findings = findings;
    collector->suppressor = suppressor_new(options->suppressions);
    collector->summary = summary_new(findings);
    collector->programs = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)program_free);
    *observer = (SimObserver){.self = collector,
                              .mapping = on_mapping,
                              .thread_begin = on_thread_begin,
                              .thread_end = on_thread_end,
                              .heap_message = on_message};
    return collector;
}

void collector_free(Collector *collector) {
    g_mutex_clear(&collector->lock);
    g_hash_table_unref(collector->programs);
    suppressor_free(collector->suppressor);
    summary_free(collector->summary);
    g_free(collector);
}

void collector_finish(Collector *collector) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, collector->programs);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        CheckedProgram *program = value;
        if (program->pid && !program->has_ended && !program->is_in_exec)
            conclude(collector, program);
    }
    summary_finish(collector->summary);
}
