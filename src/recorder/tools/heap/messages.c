#include "recorder/tools/heap/messages.h"

#include "recorder/core/assert.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/common/program_description.h"
#include "recorder/tools/heap/filter.h"
#include "recorder/tools/heap/state.h"

#include <linux/futex.h>
#include <string.h>
#include <time.h>

enum { MAX_STACK_BYTES = sizeof(HeapStackHeader) + HEAP_MAX_FRAMES * sizeof(HeapFrame) };

static uint32_t program, forked_program;
static uint64_t fault_count;

static bool start_is_due;
static struct {
    HeapMessage message;
    char text[PROGRAM_DESCRIPTION_BYTES];
} start;

static void send_payload(Thread *thread, const void *payload, size_t size_bytes) {
    tool_send(heap_self, thread, payload, size_bytes);
    ring_publish(&thread->ring);
}

void messages_init(const ProgramLaunch *launch) {
    HeapStart *facts = &start.message.start;
    facts->text_bytes = program_describe(launch, &heap_settings.variables, start.text);
    if (heap_settings.is_memcheck) facts->parent_pid = (int32_t)SYS(SYS_getppid);
    program = tool_next_serial(heap_self);
    start_is_due = true;
}

void messages_start_if_new(Thread *thread) {
    if (!start_is_due) return;
    start_is_due = false;
    start.message.program = program;
    send_payload(thread, &start, sizeof start.message + start.message.start.text_bytes);
    ring_publish_now(&thread->ring);
}

void messages_before_fork(Thread *thread) {
    forked_program = tool_next_serial(heap_self);
    if (heap_settings.is_memcheck)
        messages_ask(thread, (HeapMessage){HEAP_SAYS_FORK, .child = forked_program});
}

void messages_in_forked_child(void) {
    start.message.start = (HeapStart){.forked_from = program};
    program = forked_program;
    fault_count = 0;
    start_is_due = true;
}

static uint8_t *append_stack(uint8_t *to, StackId id) {
    const HeapStack *stack = stacks_get(id); // stack 0 is empty
    HeapStackHeader header = {.frame_count = stack->frame_count};
    if (stack->function) strncpy(header.function, stack->function, sizeof header.function - 1);
    to = mempcpy(to, &header, sizeof header);
    return mempcpy(to, stack->frames, stack->frame_count * sizeof(HeapFrame));
}

// `payload` has room for the message, the text and the stacks. The text may be NULL.
static void send_with_text(Thread *thread, uint8_t *payload, HeapMessage message, const char *text,
                           const StackId *stacks, size_t count) {
    recorder_assert(count <= FAULT_STACK_COUNT);
    message.program = program;
    message.tid = thread->tid == thread->pid ? 0 : thread->tid;
    message.text_bytes = text ? (uint32_t)round_up(strlen(text) + 1, 8) : 0;
    recorder_assert(message.text_bytes <= HEAP_MAX_TEXT_BYTES);
    uint8_t *end = mempcpy(payload, &message, sizeof message);
    if (text) strncpy((char *)end, text, message.text_bytes);
    end += message.text_bytes;
    for (size_t i = 0; i < count; i++) end = append_stack(end, stacks[i]);
    send_payload(thread, payload, (size_t)(end - payload));
}

void messages_send(Thread *thread, HeapMessage message, const StackId *stacks, size_t count) {
    uint8_t payload[sizeof message + FAULT_STACK_COUNT * MAX_STACK_BYTES];
    send_with_text(thread, payload, message, NULL, stacks, count);
}

// Under the heap's lock, for a message with a text.
static uint8_t
    long_payload[sizeof(HeapMessage) + HEAP_MAX_TEXT_BYTES + FAULT_STACK_COUNT * MAX_STACK_BYTES];

static HeapAnswer await_answer(Thread *thread, HeapMessage question);

// What the host logs thus comes in order with the program's own output, as under Valgrind. A thread
// that borrows its parent's memory must not be told to exit while it holds the heap's lock.
static void await_log(Thread *thread) {
    if (!thread->own_process) await_answer(thread, (HeapMessage){.kind = HEAP_SAYS_COUNT});
}

// Whether this may be the first such fault. Only a repeat can give false.
static bool may_be_first(const HeapFault *fault, StackId stack) {
    static uint64_t recent[4096];
    uint64_t key = (uint64_t)stack << 32 |
                   (uint32_t)(fault->kind << 16 | fault->use << 8 | fault->writes << 1 | 1);
    uint64_t *entry = &recent[(4 * stack + fault->kind + fault->writes) % COUNT_OF(recent)];
    bool is_first = *entry != key;
    *entry = key;
    return is_first;
}

void messages_fault_with_text(Thread *thread, const HeapFault *fault, const char *text,
                              const StackId stacks[FAULT_STACK_COUNT]) {
    send_with_text(thread, long_payload, (HeapMessage){HEAP_SAYS_FAULT, .fault = *fault}, text,
                   stacks, FAULT_STACK_COUNT);
    fault_count += thread->ring.slot != NO_SLOT;
    if (heap_settings.is_memcheck && may_be_first(fault, stacks[STACK_OF_FAULT])) await_log(thread);
}

void messages_fault(Thread *thread, const HeapFault *fault, const StackId stacks[FAULT_STACK_COUNT],
                    bool is_new) {
    messages_fault_with_text(thread, fault, NULL, stacks);
    if (is_new) ring_publish_now(&thread->ring);
}

void messages_print(Thread *thread, const char *text, StackId stack) {
    send_with_text(thread, long_payload, (HeapMessage){.kind = HEAP_SAYS_PRINT}, text, &stack, 1);
    await_log(thread);
}

void messages_holding(Thread *thread, StackId stack, HeapHolding holding) {
    messages_send(thread, (HeapMessage){HEAP_SAYS_HOLDING, .holding = holding}, &stack, 1);
}

// The host writes its answer into the question, in the ring. This returns where.
static HeapAnswer *send_question(Thread *thread, HeapMessage message, HeapAnswerState state) {
    struct {
        HeapMessage message;
        HeapAnswer answer;
    } question = {message, {.state = state}};
    question.message.program = program;
    tool_send(heap_self, thread, &question, sizeof question);
    HeapAnswer *answer = (HeapAnswer *)thread->ring.next - 1;
    ring_publish_now(&thread->ring);
    return answer;
}

// The host reads a ring only when a chunk is full, unless it is told otherwise.
static void hurry_other_rings(void) {
    for (const Thread *other = thread_first(); other; other = other->next)
        if (!heap_thread(other)->has_exited)
            atomic_store(&other->ring.control->urgent, atomic_load(&other->ring.control->head));
}

static HeapAnswer await_answer(Thread *thread, HeapMessage question) {
    // The time-out is for noticing that the host has died.
    static const struct timespec timeout = {.tv_nsec = 100000000};
    while (thread->ring.slot != NO_SLOT && recorder_attached()) {
        if (question.fault_count) hurry_other_rings();
        HeapAnswer *answer = send_question(thread, question, ANSWER_AWAITED);
        while (answer->state == ANSWER_AWAITED && recorder_attached())
            if (filter_allows(NEEDS_FUTEX))
                SYS(SYS_futex, &answer->state, FUTEX_WAIT, ANSWER_AWAITED, &timeout);
        if (answer->state != ANSWER_GIVEN) continue;
        if (!answer->must_exit || thread->own_process) return *answer;
        uint32_t status = answer->exit_status;
        thread_close(thread);
        for (;;) SYS(SYS_exit_group, status);
    }
    return (HeapAnswer){0};
}

HeapAnswer messages_ask(Thread *thread, HeapMessage question) {
    question.fault_count = fault_count;
    return await_answer(thread, question);
}

HeapAnswer messages_end(Thread *thread, HeapEnd end) {
    HeapMessage message = {HEAP_SAYS_END, .end = end};
    if (heap_settings.is_memcheck) return messages_ask(thread, message);
    send_question(thread, message, ANSWER_NOT_AWAITED);
    return (HeapAnswer){0};
}
