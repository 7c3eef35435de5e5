// Tells the host where the program's data objects are: its files, mappings, stacks and blocks. It
// only watches: the program keeps its allocator, and runs the same instructions on the same
// addresses.
#include "recorder/linux/memory.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/common/unwind.h"
#include "recorder/tools/objects/allocations.h"
#include "recorder/tools/objects/events.h"

#include <sys/mman.h>

extern Tool objects_tool;

static uint32_t forked_space; // from before a fork until after it

static ObjectEvent range_event(ObjectEventKind kind, GuestAddress start, GuestAddress end) {
    return (ObjectEvent){.kind = kind, .start = start, .end = end};
}

static void configure(const void *settings, ToolNeeds *needs) {
    (void)settings, (void)needs;
    objects_self = &objects_tool;
}

static void before_load(Thread *thread, const ProgramLaunch *launch, const ToolCarried *carried) {
    (void)launch, (void)carried;
    events_enter_space(tool_next_serial(&objects_tool));
    events_send(thread, (ObjectEvent){.kind = OBJECT_START}, NULL);
}

static void stack_mapped(AddressRange room) {
    events_send(thread_current(), range_event(OBJECT_MAP_MAIN_STACK, room.start, room.end), NULL);
}

// Its first event tells the host which space a thread is in.
static void child_begins(Thread *child) {
    events_send(child, (ObjectEvent){.kind = OBJECT_TIME}, NULL);
}

// An event in each chunk lets the host place the thread's accesses so far among the other threads'
// events. Its number is taken before the thread may have to wait for the host.
static void chunk_filled(Thread *thread) {
    objects_thread(thread)->chunk_number = events_take_number(thread);
}

static void chunk_begun(Thread *thread) {
    uint64_t number = objects_thread(thread)->chunk_number;
    events_send(thread, (ObjectEvent){.kind = OBJECT_TIME, .number = number}, NULL);
}

static void before_spawn(Thread *parent, const Spawn *spawn) {
    if (!spawn->is_followed) return;
    forked_space = spawn->shares_memory ? events_space() : tool_next_serial(&objects_tool);
    events_send(parent,
                (ObjectEvent){.kind = OBJECT_SPAWN, .other = forked_space, .is_urgent = true},
                NULL);
}

static void after_fork(Thread *thread, bool is_child) {
    (void)thread;
    if (is_child) events_enter_space(forked_space);
}

static void forget_code(AddressRange range) {
    if (modules_remove(range)) unwind_forget_rules();
}

static void code_mapped(const Mapping *mapping, int fd, uint64_t file_offset) {
    Thread *thread = thread_current();
    forget_code((AddressRange){mapping->start, mapping->end});
    const Module *module = modules_add(mapping, fd, file_offset);
    if (!module || !module->mapping) return;
    ObjectEvent event = range_event(OBJECT_IMAGE, module->start, module->end);
    event.other = module->mapping;
    event.frame_count = 1;
    events_send(thread, event, &module->bias);
    // The loader's allocator only lasts until libc's is bound.
    if (module->kind != MODULE_LOADER && allocations_hook(module))
        events_send(thread, (ObjectEvent){.kind = OBJECT_FOUND_MALLOC}, NULL);
}

static void unmapping(AddressRange range) {
    if (address_map_flags(range.start, range.end) & MAPPING_EXECUTE) forget_code(range);
    events_send(thread_current(), range_event(OBJECT_UNMAP, range.start, range.end), NULL);
}

static ObjectEventKind kind_of_mapping(const Syscall *call) {
    uint64_t flags = call->number == SYS_mmap ? call->arguments[3] : MAP_ANONYMOUS;
    if (allocator_call_is_in_progress(&objects_thread(call->thread)->allocator_call, call->thread))
        return OBJECT_MAP_HEAP;
    if (flags & MAP_STACK) return OBJECT_MAP_STACK;
    return flags & MAP_ANONYMOUS ? OBJECT_MAP_ANONYMOUS : OBJECT_MAP_FILE;
}

static void tell_mapping(const Syscall *call, GuestAddress start) {
    uint64_t size_bytes = call->arguments[call->number == SYS_mmap ? 1 : 2];
    ObjectEvent event =
        range_event(kind_of_mapping(call), start, start + round_up(size_bytes, arch_page_bytes()));
    events_send_with_callers(call->thread, event, call->thread->context.pc - 1);
}

static long wrap_syscall(Syscall *call) {
    Thread *thread = call->thread;
    if (!thread_is_alone())
        events_send(thread, (ObjectEvent){.kind = OBJECT_TIME, .is_urgent = true}, NULL);
    long result = tool_continue_syscall(call);
    if (sys_failed(result)) return result;
    if (call->number == SYS_mmap || call->number == SYS_mremap)
        tell_mapping(call, (GuestAddress)result);
    if (call->number == SYS_brk)
        events_send(thread, range_event(OBJECT_MAP_HEAP, memory_break_start(), (uint64_t)result),
                    NULL);
    return result;
}

Tool objects_tool = {
    .name = OBJECTS_TOOL_NAME,
    .thread_state_bytes = sizeof(ObjectsThread),
    .configure = configure,
    .before_load = before_load,
    .stack_mapped = stack_mapped,
    .before_spawn = before_spawn,
    .after_fork = after_fork,
    .child_begins = child_begins,
    .wrap_syscall = wrap_syscall,
    .code_mapped = code_mapped,
    .unmapping = unmapping,
    .chunk_filled = chunk_filled,
    .chunk_begun = chunk_begun,
};
