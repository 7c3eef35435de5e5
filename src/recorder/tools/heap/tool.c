// The heap checker's hooks. docs/internals/heap-checker.md describes the design.
//
//     state.c            the settings, and what is kept for each thread
//     allocator_hooks.c  recognises each allocator, and has it replaced or observed
//     allocators.c       what is known about them, and how much of the heap is covered
//     calls.c            the standard allocation functions, replaced; extensions.c has the others
//     blocks.c           the allocator behind them, with slots.c for its layout
//     observed.c         an unknown allocator, which is left in place, with trust.c
//     client_requests.c  Memcheck's requests, with pools.c and named_ranges.c
//     client_blocks.c    the blocks of those two
//     marks.c            bytes that the program has forbidden or allowed, with stack_marks.c
//     shadow.c           a summary of blocks and marks, for the quick checks
//     accesses.c         which instructions are checked, and how; x86_64/ does it
//     string_checks.c    memcpy and its like, checked by what they are asked to do
//     overlaps.c         copies whose source and destination overlap
//     descriptors.c      where files are opened and closed, with descriptor_names.c
//     stacks.c           call stacks, and how much memory each holds
//     system_calls.c     around each call: kernel_buffers.c checks, mappings.c counts
//     filter.c           what the program's seccomp filters leave to the checker
//     ending.c           stops the program, for roots.c and leak_scan.c
//     faults.c           describes errors, which messages.c takes to the host
#include "recorder/tools/common/modules.h"
#include "recorder/tools/common/unwind.h"
#include "recorder/tools/heap/access_checks.h"
#include "recorder/tools/heap/accesses.h"
#include "recorder/tools/heap/allocator_hooks.h"
#include "recorder/tools/heap/allocators.h"
#include "recorder/tools/heap/blocks.h"
#include "recorder/tools/heap/client_blocks.h"
#include "recorder/tools/heap/client_requests.h"
#include "recorder/tools/heap/descriptors.h"
#include "recorder/tools/heap/ending.h"
#include "recorder/tools/heap/heap_lock.h"
#include "recorder/tools/heap/leak_scan.h"
#include "recorder/tools/heap/mappings.h"
#include "recorder/tools/heap/marks.h"
#include "recorder/tools/heap/messages.h"
#include "recorder/tools/heap/stack_marks.h"
#include "recorder/tools/heap/stacks.h"
#include "recorder/tools/heap/state.h"
#include "recorder/tools/heap/string_checks.h"
#include "recorder/tools/heap/string_routines.h"
#include "recorder/tools/heap/system_calls.h"

extern Tool heap_tool;

static void at_return_address(Thread *thread, const void *unused) {
    (void)unused;
    stack_marks_at_return(thread);
    if (!allocator_call_has_returned(&heap_thread(thread)->allocator_call, thread)) return;
    if (heap_thread(thread)->on_result) heap_thread(thread)->on_result(thread);
    heap_thread(thread)->allocator_call.function = NULL;
}

static void configure(const void *settings, ToolNeeds *needs) {
    static const Hook at_return = {at_return_address, NULL};
    heap_state_init(&heap_tool, settings, (Hook){arch_hook_keeping_vectors, &at_return});
    // At its end, the checker runs the libraries' clean-ups, which the program would not.
    needs->obeys_seccomp_filters = true;
    if (!heap_checks_accesses()) return;
    heap_tool.instrument = heap_checks_emit;
    heap_tool.absorb_fault = heap_checks_absorb_fault;
}

static void before_load(Thread *thread, const ProgramLaunch *launch, const ToolCarried *carried) {
    (void)thread, (void)carried;
    if (heap_checks_accesses()) {
        heap_checks_init();
        accesses_init();
    }
    blocks_init();
    stacks_init();
    mappings_init();
    marks_init();
    block_trees_init();
    leak_scan_init();
    descriptors_init();
    messages_init(launch);
    const MemcheckSettings *memcheck = &heap_settings.memcheck;
    for (size_t i = 0; i < COUNT_OF(memcheck->ignored) && memcheck->ignored[i].end; i++)
        marks_ignore(memcheck->ignored[i].start,
                     memcheck->ignored[i].end - memcheck->ignored[i].start, true);
}

static void before_entry(Thread *thread) {
    messages_start_if_new(thread);
    ending_before_entry(thread);
    if (heap_thread(thread)->failed_quick_check_pc)
        accesses_check_exactly(heap_thread(thread)->failed_quick_check_pc);
    heap_thread(thread)->failed_quick_check_pc = 0;
}

static void forget_code(AddressRange range) {
    if (!modules_remove(range)) return;
    string_routines_remove(range);
    ending_remove(range);
    unwind_forget_rules();
    heap_lock();
    stacks_forget_addresses();
    heap_unlock();
}

static void code_mapped(const Mapping *mapping, int fd, uint64_t file_offset) {
    forget_code((AddressRange){mapping->start, mapping->end});
    const Module *module = modules_add(mapping, fd, file_offset);
    if (!module) return;
    if (heap_settings.memcheck.checks_no_memory) return;
    if (module->sanitizer)
        recorder_fail(STATUS_FAILED,
                      "cannot follow the allocator of a program that is built with a sanitizer "
                      "(it defines %s); build it without -fsanitize",
                      module->sanitizer);
    *module_facts(module) = (ModuleFacts){0};
    // The loader's allocator only lasts until libc's is bound.
    if (module->kind == MODULE_LOADER) return;
    allocator_hooks_add(module);
    ending_hook(module);
    if (module->kind != MODULE_PLAIN && heap_checks_accesses()) string_checks_hook(module);
}

static void unmapping(AddressRange range) {
    if (address_map_flags(range.start, range.end) & MAPPING_EXECUTE) forget_code(range);
    system_calls_unmapping(range);
}

static void protecting(AddressRange range, unsigned old_flags, unsigned new_protection) {
    if (old_flags & ~new_protection & MAPPING_WRITE)
        address_map_change(range.start, range.end, MAPPING_WAS_WRITABLE, MAPPING_WAS_WRITABLE);
}

// The heap's lock is held across a fork, so that the child gets the tables in one piece.
static void before_spawn(Thread *parent, const Spawn *spawn) {
    if (spawn->shares_memory) return;
    heap_lock();
    messages_before_fork(parent);
}

static void after_fork(Thread *thread, bool is_child) {
    (void)thread;
    if (is_child) {
        if (!heap_settings.is_memcheck) stacks_disown();
        messages_in_forked_child();
        ending_cancel();
    }
    heap_unlock();
}

Tool heap_tool = {
    .name = HEAP_TOOL_NAME,
    .thread_state_bytes = sizeof(HeapThread),
    .configure = configure,
    .before_load = before_load,
    .before_death = ending_before_death,
    .before_spawn = before_spawn,
    .after_fork = after_fork,
    .wrap_syscall = system_calls_wrap,
    .catches_signal = ending_outlasts_signal,
    .code_mapped = code_mapped,
    .unmapping = unmapping,
    .protecting = protecting,
    .before_entry = before_entry,
    .client_request = client_requests_serve,
};
