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

void messages_send(Thread *thread, HeapMessage message, const StackId *stacks, size_t count) {
    uint8_t payload[sizeof message + FAULT_STACK_COUNT * MAX_STACK_BYTES];
    recorder_assert(count <= FAULT_STACK_COUNT);
    message.program = program;
    uint8_t *end = mempcpy(payload, &message, sizeof message);
    for (size_t i = 0; i < count; i++) end = append_stack(end, stacks[i]);
    send_payload(thread, payload, (size_t)(end - payload));
}

void messages_fault(Thread *thread, const HeapFault *fault, const StackId stacks[FAULT_STACK_COUNT],
                    bool is_new) {
    messages_send(thread, (HeapMessage){HEAP_SAYS_FAULT, .fault = *fault}, stacks,
                  FAULT_STACK_COUNT);
    if (is_new) ring_publish_now(&thread->ring);
    fault_count += thread->ring.slot != NO_SLOT;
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
    question.message.fault_count = state == ANSWER_AWAITED ? fault_count : 0;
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

HeapAnswer messages_ask(Thread *thread, HeapMessage question) {
    // The time-out is for noticing that the host has died.
    static const struct timespec timeout = {.tv_nsec = 100000000};
    while (thread->ring.slot != NO_SLOT && recorder_attached()) {
        if (fault_count) hurry_other_rings();
        HeapAnswer *answer = send_question(thread, question, ANSWER_AWAITED);
        while (answer->state == ANSWER_AWAITED && recorder_attached())
            if (filter_allows(NEEDS_FUTEX))
                SYS(SYS_futex, &answer->state, FUTEX_WAIT, ANSWER_AWAITED, &timeout);
        if (answer->state == ANSWER_GIVEN) return *answer;
    }
    return (HeapAnswer){0};
}

HeapAnswer messages_end(Thread *thread, HeapEnd end) {
    HeapMessage message = {HEAP_SAYS_END, .end = end};
    if (heap_settings.is_memcheck) return messages_ask(thread, message);
    send_question(thread, message, ANSWER_NOT_AWAITED);
    return (HeapAnswer){0};
}
