#include "recorder/objects/objects.h"

#include "recorder/allocator_calls.h"
#include "recorder/heap/unwind.h"
#include "recorder/hooks.h"
#include "recorder/linux/memory.h"
#include "recorder/linux/sys.h"

#include <string.h>
#include <sys/mman.h>

static uint32_t space, forked_space;
static _Atomic uint64_t last_number;

static uint32_t claim_space(void) {
    return atomic_fetch_add(&recorder.arena->object_spaces, 1) + 1;
}

static uint64_t take_number(void) {
    return atomic_fetch_add(&last_number, 1) + 1;
}

void objects_send(Thread *thread, ObjectEvent event, const GuestAddress *frames) {
    if (thread->ring.slot == NO_SLOT) return; // it would leave a gap in the numbers
    event.space = space;
    if (!event.number) event.number = take_number();
    uint8_t payload[sizeof event + OBJECT_MAX_FRAMES * sizeof *frames];
    size_t frame_bytes = event.frame_count * sizeof *frames;
    memcpy(payload, &event, sizeof event);
    if (frames) memcpy(payload + sizeof event, frames, frame_bytes);
    thread_send_event(thread, EVENT_OBJECT, payload, sizeof event + frame_bytes);
    if (event.is_urgent) ring_publish_now(&thread->ring);
}

void objects_send_with_callers(Thread *thread, ObjectEvent event, GuestAddress address) {
    Backtrace trace;
    unwind(&thread->context, address, OBJECT_MAX_FRAMES, &trace);
    event.frame_count = (uint16_t)trace.count;
    objects_send(thread, event, trace.frames);
}

static ObjectEvent range_event(ObjectEventKind kind, GuestAddress start, GuestAddress end) {
    return (ObjectEvent){.kind = kind, .start = start, .end = end};
}

void objects_init(Thread *thread) {
    space = claim_space();
    objects_send(thread, (ObjectEvent){.kind = OBJECT_START}, NULL);
}

void objects_stack_mapped(AddressRange room) {
    objects_send(thread_current(), range_event(OBJECT_MAP_MAIN_STACK, room.start, room.end), NULL);
}

void objects_tell_time(Thread *thread) {
    objects_send(thread, (ObjectEvent){.kind = OBJECT_TIME}, NULL);
}

// The number is taken before the thread may have to wait for the host. Nothing is written in the
// old chunk, whose end holds the start of a record.
void objects_next_chunk(Thread *thread, GuestAddress next_address) {
    uint64_t number = thread->ring.slot == NO_SLOT ? 0 : take_number();
    ring_next_chunk(&thread->ring, next_address);
    thread->context.pc = next_address;
    objects_send(thread, (ObjectEvent){.kind = OBJECT_TIME, .number = number}, NULL);
}

void objects_spawn(Thread *parent, bool shares_memory) {
    forked_space = shares_memory ? space : claim_space();
    objects_send(parent,
                 (ObjectEvent){.kind = OBJECT_SPAWN, .other = forked_space, .is_urgent = true},
                 NULL);
}

void objects_enter_forked_space(void) {
    space = forked_space;
    last_number = 0;
}

static void forget_code(AddressRange range) {
    if (!modules_remove(range)) return;
    hooks_remove(range);
    unwind_forget_rules();
}

void objects_code_mapped(const Region *region, int fd, uint64_t file_offset) {
    Thread *thread = thread_current();
    forget_code((AddressRange){region->start, region->end});
    const Module *module = modules_add(region, fd, file_offset);
    if (!module || !module->mapping) return;
    ObjectEvent event = range_event(OBJECT_IMAGE, module->start, module->end);
    event.other = module->mapping;
    event.frame_count = 1;
    objects_send(thread, event, &module->bias);
    // The loader's allocator only lasts until libc's is bound.
    if (module->kind != MODULE_LOADER && allocations_hook(module))
        objects_send(thread, (ObjectEvent){.kind = OBJECT_FOUND_MALLOC}, NULL);
}

void objects_unmapped(AddressRange range) {
    if (regions_flags(range.start, range.end) & REGION_EXECUTE) forget_code(range);
    objects_send(thread_current(), range_event(OBJECT_UNMAP, range.start, range.end), NULL);
}

static ObjectEventKind kind_of_mapping(const Syscall *call) {
    uint64_t flags = call->number == SYS_mmap ? call->arguments[3] : MAP_ANONYMOUS;
    if (allocator_call_is_in_progress(call->thread)) return OBJECT_MAP_HEAP;
    if (flags & MAP_STACK) return OBJECT_MAP_STACK;
    return flags & MAP_ANONYMOUS ? OBJECT_MAP_ANONYMOUS : OBJECT_MAP_FILE;
}

static void tell_mapping(const Syscall *call, GuestAddress start) {
    uint64_t size_bytes = call->arguments[call->number == SYS_mmap ? 1 : 2];
    ObjectEvent event =
        range_event(kind_of_mapping(call), start, start + round_up(size_bytes, PAGE_BYTES));
    objects_send_with_callers(call->thread, event, call->thread->context.pc - 1);
}

long objects_syscall(Syscall *call, SyscallHandler *handle) {
    Thread *thread = call->thread;
    if (!thread_is_alone())
        objects_send(thread, (ObjectEvent){.kind = OBJECT_TIME, .is_urgent = true}, NULL);
    long result = handle(call);
    if (sys_failed(result)) return result;
    if (call->number == SYS_mmap || call->number == SYS_mremap)
        tell_mapping(call, (GuestAddress)result);
    if (call->number == SYS_brk)
        objects_send(thread, range_event(OBJECT_MAP_HEAP, memory_break_start(), (uint64_t)result),
                     NULL);
    return result;
}
