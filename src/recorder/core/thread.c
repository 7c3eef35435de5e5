#include "recorder/core/thread.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/address_map.h"
#include "recorder/core/assert.h"
#include "recorder/core/recorder.h"
#include "recorder/core/ring_budget.h"
#include "recorder/linux/sys.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

_Static_assert(sizeof(Thread) <= THREAD_BYTES, "the Thread fits its pages");

static Thread *threads;
static _Atomic unsigned thread_count;

static size_t bytes_below_thread(void) {
    return arch_page_bytes() + THREAD_STACK_BYTES + THREAD_SIGNAL_STACK_BYTES +
           round_up(arch_vector_area_bytes(), arch_page_bytes());
}

static size_t mapping_bytes(void) {
    return bytes_below_thread() + THREAD_CONTROL_OFFSET + SLOT_BYTES;
}

static uint8_t *mapping_of(const Thread *thread) {
    return (uint8_t *)thread - bytes_below_thread();
}

void *thread_stack_bottom(const Thread *thread) {
    return mapping_of(thread) + arch_page_bytes();
}

static uint8_t *signal_stack_bottom(const Thread *thread) {
    return (uint8_t *)thread_stack_bottom(thread) + THREAD_STACK_BYTES;
}

void thread_attach(Thread *thread, uint32_t slot) {
    ring_attach(&thread->ring, (char *)thread + THREAD_CONTROL_OFFSET, slot);
    ring_ration(&thread->ring);
    thread->traces = recorder.settings.record_blocks && !recorder.settings.switches_modes;
    thread->count_base = 0;
    thread->context.cursor = thread->ring.control->instructions;
    thread->huge_version = 0;
    thread->syscalls_owed = 0;
    thread->spin = (SpinState){0};
}

Thread *thread_new(uint32_t slot) {
    uint8_t *memory = recorder_map(mapping_bytes(), PROT_READ | PROT_WRITE);
    SYS(SYS_mprotect, memory, arch_page_bytes(), PROT_NONE);
    Thread *thread = (Thread *)(memory + bytes_below_thread());
    if (recorder.settings.switches_modes)
        SYS(SYS_mprotect, (char *)thread + THREAD_CHECKPOINT_OFFSET, ARENA_PAGE_BYTES, PROT_NONE);
    arch_init_context(&thread->context, signal_stack_bottom(thread) + THREAD_SIGNAL_STACK_BYTES);
    thread_attach(thread, slot);
    thread->next = threads;
    if (threads) threads->previous = thread;
    threads = thread;
    ring_budget_set_thread_count(++thread_count);
    return thread;
}

static void unlist(Thread *thread) {
    recorder_assert(recorder_is_locked());
    ring_budget_set_thread_count(--thread_count);
    if (thread->next) thread->next->previous = thread->previous;
    *(thread->previous ? &thread->previous->next : &threads) = thread->next;
}

void thread_free(Thread *thread) {
    unlist(thread);
    if (thread->exec_arguments.memory)
        recorder_unmap(thread->exec_arguments.memory, thread->exec_arguments.size_bytes);
    recorder_unmap(mapping_of(thread), mapping_bytes());
}

Thread *thread_first(void) {
    return threads;
}

bool thread_is_alone(void) {
    return thread_count == 1;
}

// Returns the process's pid in the host's namespace, or 0. The host reads it off a lock on the
// arena's file, as trace/arena.h describes.
static int ask_for_host_pid(Thread *thread) {
    int arena_fd = thread->parked.fds[PARKED_ARENA];
    if (!arena_fd || recorder.filtered) return 0;
    struct flock lock = {.l_type = F_WRLCK, .l_start = thread->ring.slot, .l_len = 1};
    if (SYS(SYS_fcntl, arena_fd, F_SETLK, &lock) != 0) return 0;
    thread_ask_host(thread, ASK_FOR_HOST_PID);
    lock.l_type = F_UNLCK;
    SYS(SYS_fcntl, arena_fd, F_SETLK, &lock);
    return thread->ring.control->host_pid;
}

void thread_begin(Thread *thread) {
    arch_install_context(&thread->context);
    stack_t stack = {.ss_sp = signal_stack_bottom(thread), .ss_size = THREAD_SIGNAL_STACK_BYTES};
    SYS(SYS_sigaltstack, &stack, NULL);
    thread->pid = (int)SYS(SYS_getpid);
    thread->tid = (int)SYS(SYS_gettid);
    SlotControl *control = thread->ring.control;
    SYS(SYS_prctl, PR_GET_NAME, control->name);
    if (!thread->foreign_pid) thread->host_pid = thread->pid;
    int shown_pid = thread->host_pid ? thread->host_pid : thread->pid;
    control->tid = thread->tid == thread->pid ? shown_pid : thread->tid;
    atomic_store(&control->pid, shown_pid);
    atomic_store(&control->host_pid, thread->host_pid);
    if (!thread->host_pid) thread->host_pid = ask_for_host_pid(thread);
}

void thread_close(Thread *thread) {
    // Another thread may have renamed this one.
    if (!recorder.filtered) SYS(SYS_prctl, PR_GET_NAME, thread->ring.control->name);
    ring_close(&thread->ring);
}

void thread_exit(Thread *thread, long status) {
    // The parent of a vfork frees its child. Under a filter, the memory is given up.
    if (thread->vforked || recorder.filtered)
        for (;;) SYS(SYS_exit, status);
    uint8_t *memory = mapping_of(thread);
    recorder_lock();
    unlist(thread);
    address_map_clear((uint64_t)memory, (uint64_t)memory + mapping_bytes());
    recorder_unlock();
    arch_unmap_and_exit(memory, mapping_bytes(), status);
}

void thread_take_cursor(Thread *thread) {
    if (thread->traces)
        ring_set_position(&thread->ring, (uint64_t *)thread->context.cursor);
    else
        atomic_store_explicit(&thread->ring.control->instructions, thread_counted(thread),
                              memory_order_relaxed);
}

void thread_give_cursor(Thread *thread) {
    if (thread->traces) thread->context.cursor = (uint64_t)thread->ring.next;
}

bool thread_counts_traced_work(void) {
    return tools_clock_keeper() || recorder.settings.sample.unit;
}

uint64_t thread_work(const Thread *thread) {
    return thread_counted(thread) + thread_traced(thread) + thread->spin.uncounted;
}

static void *append(Thread *thread, EventKind kind, uint8_t tool, size_t size_bytes) {
    GuestAddress next_address = thread->context.pc;
    size_t words = (sizeof(EventHeader) + size_bytes + 7) / 8;
    recorder_assert(words <= UINT16_MAX);
    EventHeader header = {
        .words = (uint16_t)words,
        .kind = kind,
        .tool = tool,
        .tag = EVENT_TAG,
        .next_address = next_address,
        .instructions = thread_counted(thread),
    };
    return mempcpy(ring_append(&thread->ring, words, next_address), &header, sizeof header);
}

void *thread_append_event(Thread *thread, EventKind kind, size_t size_bytes) {
    return append(thread, kind, 0, size_bytes);
}

void thread_send_event(Thread *thread, EventKind kind, const void *payload, size_t size_bytes) {
    void *to = thread_append_event(thread, kind, size_bytes);
    if (size_bytes) memcpy(to, payload, size_bytes);
}

void thread_send_tool_message(Thread *thread, uint8_t tool, const void *message,
                              size_t size_bytes) {
    memcpy(append(thread, EVENT_TOOL_MESSAGE, tool, size_bytes), message, size_bytes);
}

void thread_ask_host(Thread *thread, HostQuestion question) {
    if (thread->ring.slot == NO_SLOT) return;
    atomic_store(&thread->ring.control->awaits_answer, 1);
    thread_send_event(thread, EVENT_QUESTION, &(uint64_t){question}, 8);
    ring_publish_now(&thread->ring);
    ring_await_answer(&thread->ring);
}

void thread_send_huge_pages(Thread *thread) {
    static AddressRange ranges[MAX_HUGE_RANGES];
    recorder_assert(recorder_is_locked());
    if (thread->huge_version == address_map_huge_version() || !recorder.settings.record_addresses)
        return;
    thread->huge_version = address_map_huge_version();
    size_t count = 0;
    for (const Mapping *mapping = address_map_next_with(0, MAPPING_HUGE); mapping;
         mapping = address_map_next_with(mapping->end, MAPPING_HUGE)) {
        GuestAddress start = round_up(mapping->start, arch_huge_page_bytes());
        GuestAddress end = round_down(mapping->end, arch_huge_page_bytes());
        if (start >= end) continue;
        if (count && ranges[count - 1].end == start) start = ranges[--count].start;
        if (count == MAX_HUGE_RANGES)
            recorder_fail(STATUS_FAILED,
                          "the program has more than %d separate ranges of huge pages, which is "
                          "the most that misscope can follow",
                          MAX_HUGE_RANGES);
        ranges[count++] = (AddressRange){start, end};
    }
    thread_send_event(thread, EVENT_HUGE_PAGES, ranges, count * sizeof *ranges);
}
