// Finds uses of uninitialised values. docs/internals/definedness.md describes the design.
//
//     shadow_memory.c       which bits of memory are undefined, with shared_fill.c
//     instrumentation.h     the registers, and the code that follows the data; x86_64/ has it
//     suspicions.c          where that code has met undefined bits
//     library_calls.c       the allocator and the string routines, checked by what they are asked
//     kernel_calls.c        what system calls read and write, by kernel_rules.c; with
//                           kernel_reads.c, kernel_writes.c and queued_io.c
//     validity_requests.c   Memcheck's client requests
//     reports.c             takes errors to the heap checker, which sends them
#include "recorder/tools/definedness/instrumentation.h"
#include "recorder/tools/definedness/kernel_calls.h"
#include "recorder/tools/definedness/library_calls.h"
#include "recorder/tools/definedness/queued_io.h"
#include "recorder/tools/definedness/shadow_memory.h"
#include "recorder/tools/definedness/suspicions.h"
#include "recorder/tools/definedness/validity_requests.h"
#include "recorder/tools/heap/watcher.h"

extern Tool definedness_tool;

static void bytes_are_given(GuestAddress start, uint64_t size_bytes, StackId allocated_at) {
    memory_undefine(start, size_bytes, origin_of(ORIGIN_HEAP, allocated_at));
}

static void configure(const void *settings, ToolNeeds *needs) {
    // What may not be accessed counts as defined, so that a bad read is one error and not several.
    static const HeapWatcher watcher = {bytes_are_given,
                                        memory_define,
                                        memory_copy,
                                        memory_defined_bytes,
                                        library_calls_check_allocator,
                                        library_calls_check_routine,
                                        kernel_calls_check};
    heap_watcher = &watcher;
    definedness_self = &definedness_tool;
    definedness_settings = *(const DefinednessSettings *)settings;
    needs->instruments_densely = true;
}

static void before_load(Thread *thread, const ProgramLaunch *launch, const ToolCarried *carried) {
    (void)thread, (void)launch, (void)carried;
    memory_init();
    suspicions_init();
    definedness_tool.memory_written = memory_define;
}

static void unmapping(AddressRange range) {
    memory_discard(range.start, range.end - range.start);
    queued_io_unmapping(range);
}

static void enters_handler(Thread *thread) {
    registers_define_all(thread);
    stack_begin_handler(thread);
}

Tool definedness_tool = {
    .name = DEFINEDNESS_TOOL_NAME,
    .thread_state_bytes = INSTRUMENTATION_THREAD_BYTES,
    .configure = configure,
    .before_load = before_load,
    .wrap_syscall = kernel_calls_wrap,
    .unmapping = unmapping,
    .before_entry = instrumentation_before_entry,
    .instrument = instrumentation_emit,
    .takes_exit = instrumentation_take_exit,
    .result_given = registers_define_result,
    .enters_handler = enters_handler,
    .client_request = validity_requests_serve,
};
