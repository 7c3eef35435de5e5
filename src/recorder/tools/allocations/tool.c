// Profiles the heap: where blocks are allocated, how long they live, and for DHAT how they are
// used. The program keeps its allocator, and nothing is simulated or checked.
//
//     calls.c          hooks the allocator, with hook_filters.c; pages.c takes mappings instead
//     sites.c          the call stacks, and live_blocks.c the blocks
//     ledger.c         the counts and the peak; snapshots.c keeps them over time
//     stack_sizes.c    adds the stacks to those, for Massif
//     access_map.c     counts reads and writes: those of instructions (access_code.h), of string
//                      routines (string_calls.c) and of the kernel (kernel_accesses.c)
//     report.c         sends it all at the end, after cleanups.c, through messages.c
#include "recorder/tools/allocations/access_code.h"
#include "recorder/tools/allocations/access_map.h"
#include "recorder/tools/allocations/calls.h"
#include "recorder/tools/allocations/cleanups.h"
#include "recorder/tools/allocations/kernel_accesses.h"
#include "recorder/tools/allocations/ledger.h"
#include "recorder/tools/allocations/live_blocks.h"
#include "recorder/tools/allocations/messages.h"
#include "recorder/tools/allocations/pages.h"
#include "recorder/tools/allocations/report.h"
#include "recorder/tools/allocations/sites.h"
#include "recorder/tools/allocations/snapshots.h"
#include "recorder/tools/allocations/stack_sizes.h"
#include "recorder/tools/allocations/string_calls.h"
#include "recorder/tools/heap/string_routines.h"

extern Tool allocations_tool;

static bool is_new_process; // a child of fork that has yet to begin

static GuestAddress first_stack_bottom;

static bool has_subject(HeapSubject subject) {
    return allocation_settings.subject == subject;
}

static void configure(const void *settings, ToolNeeds *needs) {
    needs->leaves_wait_loops = true;
    allocations_self = &allocations_tool;
    allocation_settings = *(const AllocationSettings *)settings;
    if (counts_accesses()) allocations_tool.instrument = access_code_emit;
    if (allocation_settings.counts_stacks) allocations_tool.instrument = stack_sizes_emit;
    if (!follows_rules(HEAP_RULES_OWN)) allocations_tool.before_entry = cleanups_before_entry;
}

static void before_load(Thread *thread, const ProgramLaunch *launch, const ToolCarried *carried) {
    (void)carried;
    if (counts_accesses()) {
        access_code_init();
        access_map_init();
        access_map_begin_thread(thread);
    }
    sites_init();
    live_blocks_init();
    snapshots_init();
    messages_describe_program(launch);
}

static void stack_mapped(AddressRange room) {
    first_stack_bottom = room.start;
}

static void after_load(Thread *thread, const ProgramLaunch *launch) {
    (void)launch;
    messages_announce(thread, false);
    report_begin_program(thread);
    ledger_begin();
    stack_sizes_begin(thread, first_stack_bottom);
    if (has_subject(SUBJECT_PAGES)) pages_begin(thread);
}

static void before_exec(Thread *thread, ToolCarried *carried) {
    (void)carried;
    if (follows_rules(HEAP_RULES_OWN)) report_send(thread, 0, true);
}

// The program had ended well, and a crash of a clean-up does not change that.
static void before_death(Thread *thread, const siginfo_t *info) {
    cleanups_exit_if_running(thread);
    report_send(thread, info->si_signo, false);
}

// The lock is held across a fork, so that the child gets the tables in one piece.
static void before_spawn(Thread *parent, const Spawn *spawn) {
    if (spawn->shares_memory) return;
    accounts_lock();
    ledger_advance_clock(parent);
}

static void after_fork(Thread *thread, bool is_child) {
    (void)thread;
    is_new_process = is_child;
    accounts_unlock();
}

// The parent of a vfork waits meanwhile, so its counters are free.
static void inherit(Thread *child, const Thread *parent, const Spawn *spawn) {
    allocating_thread(child)->counters = allocating_thread(parent)->counters;
    if (counts_accesses() && !spawn->is_vfork) access_map_begin_thread(child);
}

static void child_begins(Thread *child) {
    if (!is_new_process) {
        if (allocation_settings.counts_stacks && !child->own_process) stack_sizes_begin(child, 0);
        return report_begin_thread(child);
    }
    is_new_process = false;
    messages_announce(child, true);
    report_begin_program(child);
    ledger_drop_other_stacks(child);
    if (!follows_rules(HEAP_RULES_OWN)) return;
    sites_clear();
    live_blocks_clear();
    ledger_begin();
}

static void thread_ends(Thread *thread) {
    if (!thread->own_process && (report_end_thread(thread) || thread->ring.control->ends_process))
        report_send(thread, 0, false);
    access_map_end_thread(thread);
}

static long wrap_syscall(Syscall *call) {
    long result;
    accounts_lock();
    ledger_advance_clock(call->thread);
    accounts_unlock();
    if (follows_rules(HEAP_RULES_OWN) || !cleanups_take_syscall(call, &result))
        result = tool_continue_syscall(call);
    if (result == SYSCALL_RESTART || result == SYSCALL_NOT_STARTED) return result;
    if (counts_accesses()) kernel_accesses_count(call, result);
    if (has_subject(SUBJECT_PAGES)) pages_note_call(call, result);
    return result;
}

static void forget_code(AddressRange range) {
    if (!modules_remove(range)) return;
    string_routines_remove(range);
    cleanups_forget(range);
    unwind_forget_rules();
    accounts_lock();
    sites_forget_addresses();
    accounts_unlock();
}

static void code_mapped(const Mapping *mapping, int fd, uint64_t file_offset) {
    forget_code((AddressRange){mapping->start, mapping->end});
    const Module *module = modules_add(mapping, fd, file_offset);
    // The loader's allocator only lasts until libc's is bound.
    if (!module || module->kind == MODULE_LOADER) return;
    cleanups_find(module);
    if (has_subject(SUBJECT_BLOCKS)) calls_hook(module);
    if (module->kind != MODULE_PLAIN && (counts_accesses() || has_subject(SUBJECT_COPIES)))
        string_calls_hook(module);
}

static void unmapping(AddressRange range) {
    if (address_map_flags(range.start, range.end) & MAPPING_EXECUTE) forget_code(range);
}

static void client_request(Thread *thread, const uint64_t words[CLIENT_REQUEST_WORDS],
                           uint64_t *result) {
    enum { DHAT_AD_HOC_EVENT = 'D' << 24 | 'H' << 16 };
    (void)result;
    if (follows_rules(HEAP_RULES_MASSIF) && has_subject(SUBJECT_BLOCKS))
        calls_serve_request(thread, words);
    if (words[0] != DHAT_AD_HOC_EVENT || !has_subject(SUBJECT_AD_HOC)) return;
    Backtrace trace;
    sites_unwind(thread, &trace);
    accounts_lock();
    ledger_count(sites_find(thread, NULL, &trace), words[1]);
    accounts_unlock();
}

Tool allocations_tool = {
    .name = ALLOCATIONS_TOOL_NAME,
    .thread_state_bytes = sizeof(AllocatingThread),
    .configure = configure,
    .before_load = before_load,
    .stack_mapped = stack_mapped,
    .after_load = after_load,
    .before_exec = before_exec,
    .before_death = before_death,
    .before_spawn = before_spawn,
    .inherit = inherit,
    .after_fork = after_fork,
    .child_begins = child_begins,
    .thread_ends = thread_ends,
    .wrap_syscall = wrap_syscall,
    .code_mapped = code_mapped,
    .unmapping = unmapping,
    .client_request = client_request,
};
