#include "recorder/heap/heap.h"

#include "recorder/allocator_calls.h"
#include "recorder/heap/accesses.h"
#include "recorder/heap/client_blocks.h"
#include "recorder/heap/ending.h"
#include "recorder/heap/heap_lock.h"
#include "recorder/heap/leak_scan.h"
#include "recorder/heap/mappings.h"
#include "recorder/heap/marks.h"
#include "recorder/heap/messages.h"
#include "recorder/heap/modules.h"
#include "recorder/heap/stack_marks.h"
#include "recorder/heap/stacks.h"
#include "recorder/heap/string_routines.h"
#include "recorder/heap/unwind.h"

void heap_init(const Launch *launch) {
    if (heap_checks_accesses()) accesses_init();
    blocks_init();
    stacks_init();
    mappings_init();
    marks_init();
    block_trees_init();
    leak_scan_init();
    messages_init(launch);
}

static void at_return_address(Thread *thread, const void *unused) {
    (void)unused;
    stack_marks_at_return(thread);
    if (!allocator_call_has_returned(thread)) return;
    if (thread->heap.on_result) thread->heap.on_result(thread);
    thread->allocator_call.function = NULL;
}

void heap_before_entry(Thread *thread) {
    static const Hook at_return = {at_return_address, NULL};
    messages_start_if_new(thread);
    ending_before_entry(thread);
    allocator_calls_before_entry(thread, (Hook){hook_keeping_vectors, &at_return});
    if (thread->probe_faulted) accesses_check_exactly(thread->probe_faulted);
    thread->probe_faulted = 0;
}

static void forget_code(AddressRange range) {
    if (!modules_remove(range)) return;
    hooks_remove(range);
    string_routines_remove(range);
    ending_remove(range);
    unwind_forget_rules();
    heap_lock();
    stacks_forget_addresses();
    heap_unlock();
}

void heap_code_mapped(const Region *region, int fd, uint64_t file_offset) {
    forget_code((AddressRange){region->start, region->end});
    modules_add(region, fd, file_offset);
}

void heap_unmapped(AddressRange range) {
    if (regions_flags(range.start, range.end) & REGION_EXECUTE) forget_code(range);
    mappings_remove(range);
    heap_forget_marks(range);
}

void heap_forget_marks(AddressRange range) {
    if (!marks.exist_outside_heap || in_heap(range.start)) return;
    heap_lock();
    marks_allow(range.start, range.end - range.start);
    client_blocks_forget_freed(range.start, range.end - range.start);
    heap_unlock();
}

void heap_before_fork(void) {
    heap_lock();
    messages_before_fork(thread_current());
}

void heap_after_fork(bool is_child) {
    if (is_child) {
        if (!recorder.settings.heap.is_memcheck) stacks_disown();
        messages_in_forked_child();
        ending_cancel();
    }
    heap_unlock();
}
