// Turns the messages of the recorder's heap checker into findings, and answers its questions. All
// of that happens as each message is received, since its sender may be waiting.
#include "collect/common/collector.h"
#include "collect/common/code_map.h"
#include "collect/heap/heap_check.h"
#include "collect/heap/message_reader.h"
#include "collect/heap/summary.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum { FIRST_PROGRAM = 1 }; // its HeapMessage.program

typedef struct {
    SimObserver observer;
    HeapSettings settings;
    const HeapCheck *options;
    GMutex lock; // for the rest
    HeapFindings *findings;
    Suppressor *suppressor;
    HeapSummary *summary;
    // CheckedPrograms by number. A child of fork may start after its parent has ended, so those
    // that have ended stay too, without their lists.
    GHashTable *programs;
    pid_t first_pid;
} HeapObserver;

static CheckedProgram *program_numbered(const HeapObserver *heap, uint32_t number) {
    return g_hash_table_lookup(heap->programs, GUINT_TO_POINTER(number));
}

static void add_program(HeapObserver *heap, uint32_t number, CheckedProgram *program) {
    g_hash_table_insert(heap->programs, GUINT_TO_POINTER(number), program);
}

// By Memcheck's rules, a child of fork is known already: it was copied from its parent when that
// asked HEAP_SAYS_FORK.
static void take_start(HeapObserver *heap, const UnpackedMessage *unpacked, pid_t pid) {
    const HeapMessage *message = &unpacked->message;
    const HeapStart *start = &message->start;
    CheckedProgram *program = program_numbered(heap, message->program);
    const CheckedProgram *parent = program_numbered(heap, start->forked_from);
    if (!program) {
        program = program_new(unpacked->text, start->text_bytes);
        add_program(heap, message->program, program);
        if (parent) {
            g_strfreev(program->info.command);
            program->info.command = g_strdupv(parent->info.command);
        }
    }
    program->info.pid = pid;
    program->info.parent_pid = parent ? parent->info.pid : start->parent_pid;
    if (message->program == FIRST_PROGRAM) heap->first_pid = pid;
    const HeapListener *listener = heap->options->listener;
    if (listener) listener->start(listener->self, program);
}

static void take_fault(HeapObserver *heap, CheckedProgram *program, const UnpackedMessage *unpacked,
                       pid_t pid) {
    CallStack *const *stacks = unpacked->stacks;
    HeapError found = {unpacked->message.fault,     stacks[STACK_OF_FAULT],
                       stacks[STACK_OF_ALLOCATION], stacks[STACK_OF_FREE],
                       stacks[STACK_OF_ORIGIN],     .pid = pid};
    found.thread = program_thread_number(program, unpacked->message.tid);
    if (unpacked->text)
        found.text = g_string_chunk_insert_const(heap->findings->texts, unpacked->text);
    const HeapError *error = program_add_error(program, &found, heap->suppressor);
    summary_add_error(heap->summary, &found, error->suppression);
    const HeapListener *listener = heap->options->listener;
    if (listener && error->count == 1 && !error->suppression)
        listener->error(listener->self, program, error);
}

static void take_death(HeapObserver *heap, CheckedProgram *program, HeapCrash crash) {
    program->has_crashed = true;
    summary_add_crash(heap->summary, crash);
    const HeapListener *listener = heap->options->listener;
    if (listener) listener->crash(listener->self, program, &crash);
}

static void take_search(HeapObserver *heap, CheckedProgram *program, HeapSearch search) {
    program_finish_search(program, search, &heap->options->rules, heap->suppressor);
    g_array_set_size(program->holders, 0);
    const HeapListener *listener = heap->options->listener;
    if (listener) listener->search(listener->self, program);
}

static void conclude(HeapObserver *heap, CheckedProgram *program) {
    if (!program->has_exited_at_error && !heap->settings.memcheck.checks_no_memory)
        summary_add_program(heap->summary, program, program->info.pid == heap->first_pid);
    const HeapListener *listener = heap->options->listener;
    if (listener) listener->end(listener->self, program);
    program_drop_lists(program);
}

static void take_end(HeapObserver *heap, CheckedProgram *program, const HeapEnd *end) {
    const MemcheckRules *rules = &heap->options->rules;
    program->has_ended = true;
    program->end = *end;
    program_finish_search(program, (HeapSearch){SEARCH_ALL, rules->leak_check != LEAK_CHECK_FULL},
                          rules, heap->suppressor);
    conclude(heap, program);
}

static void give_answer(HeapAnswer *answer, HeapAnswerState state) {
    atomic_store(&answer->state, state);
    syscall(SYS_futex, &answer->state, FUTEX_WAKE, 1);
}

static void take_question(HeapObserver *heap, CheckedProgram *program,
                          const UnpackedMessage *unpacked) {
    const HeapMessage *message = &unpacked->message;
    HeapAnswer *answer = unpacked->answer;
    if (answer && program->faults_read < message->fault_count) {
        give_answer(answer, ANSWER_ASK_AGAIN);
        return;
    }
    if (message->kind == HEAP_SAYS_FORK && !program_numbered(heap, message->child))
        add_program(heap, message->child, program_fork(program));
    if (message->kind == HEAP_SAYS_SEARCH) take_search(heap, program, message->search);
    if (message->kind == HEAP_SAYS_END) take_end(heap, program, &message->end);
    if (!answer) return;
    answer->error_count = program->counts.errors;
    answer->exit_status = program->counts.errors ? heap->options->rules.error_exitcode : 0;
    answer->must_exit =
        program->counts.errors && heap->options->rules.exits_on_first_error && !program->has_ended;
    if (answer->must_exit) {
        program->has_ended = program->has_exited_at_error = true;
        conclude(heap, program);
    }
    memcpy(answer->leaks, program->report.totals.classes, sizeof answer->leaks);
    answer->suppressed_leaks = program->report.totals.suppressed;
    give_answer(answer, ANSWER_GIVEN);
}

static MessageFate receive(void *self, SimMessage *packed, const SimSender *sender) {
    HeapObserver *heap = self;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&heap->lock);
    UnpackedMessage unpacked;
    if (!message_unpack(packed, sender, heap->findings, &unpacked)) return MESSAGE_IS_DAMAGED;
    const HeapMessage *message = &unpacked.message;
    if (message->kind == HEAP_SAYS_START) take_start(heap, &unpacked, sender->pid);
    CheckedProgram *program = program_numbered(heap, message->program);
    if (!program) return MESSAGE_IS_DAMAGED;
    CallStack *stack = unpacked.stacks[0];
    if (message->kind == HEAP_SAYS_FAULT) take_fault(heap, program, &unpacked, sender->pid);
    if (message->kind == HEAP_SAYS_HOLDING)
        g_array_append_vals(program->holders, &(HeapHolder){message->holding, stack}, 1);
    if (message->kind == HEAP_SAYS_DEATH)
        take_death(heap, program,
                   (HeapCrash){message->death, stack, .pid = sender->pid,
                               .thread = program_thread_number(program, message->tid)});
    if (message->kind == HEAP_SAYS_EXEC || message->kind == HEAP_SAYS_EXEC_FAILED)
        program->is_in_exec = message->kind == HEAP_SAYS_EXEC;
    const HeapListener *listener = heap->options->listener;
    if (listener && message->kind == HEAP_SAYS_PRINT)
        listener->print(listener->self, program, program_thread_number(program, message->tid),
                        unpacked.text, stack);
    if (listener && message->kind == HEAP_SAYS_DESCRIPTORS)
        listener->descriptors(listener->self, program, message->descriptors);
    if (message->kind >= HEAP_FIRST_QUESTION) take_question(heap, program, &unpacked);
    return MESSAGE_IS_DONE;
}

static void on_mapping(void *self, const SimMapping *mapping) {
    code_map_add_mapping(((HeapObserver *)self)->findings->code, mapping);
}

static uint64_t machine_memory_bytes(void) {
    struct sysinfo machine = {0};
    sysinfo(&machine);
    return ((uint64_t)machine.totalram + machine.totalswap) * machine.mem_unit;
}

static const SimObserver *start(Collection *collection) {
    const HeapCheck *check = collection->heap;
    if (!check) return NULL;
    g_assert(!collection->simulation.model);
    HeapObserver *heap = g_new0(HeapObserver, 1);
    heap->options = check;
    heap->settings = check->settings;
    heap->settings.memory_bytes = machine_memory_bytes();
    g_mutex_init(&heap->lock);
    heap->findings = check->findings;
    heap->suppressor = suppressor_new(check->suppressions);
    heap->summary = summary_new(heap->findings);
    heap->programs = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)program_free);
    heap->observer = (SimObserver){
        .self = heap,
        .tool = {HEAP_TOOL_NAME, &heap->settings, sizeof heap->settings},
        .receive = receive,
        .mapping = on_mapping,
    };
    return &heap->observer;
}

// Takes in the programs that never ended, and completes the findings.
static bool finish(void *self, SimResult *result, G_GNUC_UNUSED GError **error) {
    HeapObserver *heap = self;
    heap->findings->exit_status = result->exit_status;
    heap->findings->signal = result->signal;
    warnings_add_all(&heap->findings->warnings, &result->warnings);
    GHashTableIter each;
    g_hash_table_iter_init(&each, heap->programs);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        CheckedProgram *program = value;
        if (program->info.pid && !program->has_ended && !program->is_in_exec)
            conclude(heap, program);
    }
    summary_finish(heap->summary);
    return true;
}

static void free_heap(void *self) {
    g_autofree HeapObserver *heap = self;
    g_mutex_clear(&heap->lock);
    g_hash_table_unref(heap->programs);
    suppressor_free(heap->suppressor);
    summary_free(heap->summary);
}

const Collector heap_collector = {start, finish, free_heap};
