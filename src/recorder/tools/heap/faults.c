#include "recorder/tools/heap/faults.h"

#include "recorder/core/recorder.h"
#include "recorder/tools/heap/blocks.h"
#include "recorder/tools/heap/client_blocks.h"
#include "recorder/tools/heap/faulting_access.h"
#include "recorder/tools/heap/heap_lock.h"
#include "recorder/tools/heap/marks.h"
#include "recorder/tools/heap/messages.h"
#include "recorder/tools/heap/named_ranges.h"
#include "recorder/tools/heap/stack_marks.h"
#include "recorder/tools/heap/state.h"
#include "recorder/tools/heap/trust.h"

#include <string.h>

static StackId stack_at(const Thread *thread, GuestAddress pc, const char *function) {
    Backtrace trace;
    unwind(&thread->context, pc, heap_settings.max_frames, &trace);
    return stacks_intern(&trace, function);
}

StackId request_stack(const Thread *thread) {
    return stack_at(thread, thread->context.pc - 1, NULL);
}

static void set_block(HeapFault *fault, GuestAddress start, uint64_t size_bytes,
                      HeapBlockKind kind) {
    fault->block = start;
    fault->block_bytes = size_bytes;
    fault->block_kind = kind;
}

// The innermost block says most, unless it is the heap's block that the program has freed.
static void find_block(HeapFault *fault, StackId *stacks) {
    HeapSlot slot;
    bool is_near = blocks_nearest(fault->address, &slot);
    bool is_freed = is_near && slot.block->state == BLOCK_FREED;
    const NamedRange *named = named_ranges_find(fault->address);
    const TreeBlock *client = is_freed ? NULL : client_block_nearest(fault->address);
    if (named) {
        set_block(fault, named->start, named->size_bytes, BLOCK_IS_NAMED);
        memcpy(fault->block_name, named->name, sizeof fault->block_name);
        stacks[STACK_OF_ALLOCATION] = named->named_at;
    } else if (client) {
        set_block(fault, client->start, client->size_bytes,
                  client->pool ? BLOCK_IS_IN_POOL : BLOCK_IS_PLAIN);
        stacks[STACK_OF_ALLOCATION] = client->allocated_at;
        stacks[STACK_OF_FREE] = client->freed_at;
    } else if (is_near) {
        set_block(fault, slot.start, slot.block->size_bytes, BLOCK_IS_PLAIN);
        stacks[STACK_OF_ALLOCATION] = slot.block->allocated_at;
        stacks[STACK_OF_FREE] = is_freed ? slot.block->freed_at : 0;
    }
}

static void report(Thread *thread, HeapFault *fault, GuestAddress pc, const char *function) {
    if (heap_thread(thread)->muted || heap_settings.memcheck.checks_no_memory) return;
    StackId first_new = stacks_end(), stacks[FAULT_STACK_COUNT] = {stack_at(thread, pc, function)};
    if (fault->size_bytes && trusted_allocator_is_running(thread, stacks[STACK_OF_FAULT])) return;
    if (fault->kind != FAULT_NEGATIVE_SIZE && fault->kind != FAULT_OVERLAP)
        find_block(fault, stacks);
    uint64_t offset = fault->address - fault->block;
    if (stacks[STACK_OF_FREE] && fault->kind == FAULT_OUT_OF_BOUNDS && offset <= fault->block_bytes)
        fault->kind = FAULT_USE_AFTER_FREE;
    if (stacks[STACK_OF_FREE] && fault->kind == FAULT_INVALID_FREE && !offset)
        fault->kind = FAULT_DOUBLE_FREE;
    messages_fault(thread, fault, stacks, stacks[STACK_OF_FAULT] >= first_new);
}

void faults_bad_access(Thread *thread, const BadAccess *access) {
    if (trusted_allocator_is_running(thread, 0)) return;
    HeapFault fault = {access->address, access->size_bytes, .kind = FAULT_OUT_OF_BOUNDS,
                       .actor = access->actor, .writes = access->writes};
    bool by_kernel = access->actor == BY_KERNEL;
    if (by_kernel) strncpy(fault.parameter, access->name, sizeof fault.parameter - 1);
    GuestAddress pc = thread->context.pc - by_kernel;
    heap_lock();
    uint64_t room = marks.exist ? marks_room(fault.address, fault.size_bytes) : 0;
    bool is_excused = (marks.exist && room < fault.size_bytes &&
                       stack_marks_lift_stale(thread, pc, fault.address + room)) ||
                      (!by_kernel && byte_set_run(&marks.ignored, fault.address, 1, true));
    if (!is_excused) report(thread, &fault, pc, by_kernel ? NULL : access->name);
    heap_unlock();
}

static StackId origin_stack(const UndefinedValue *value) {
    if (value->origin != ORIGIN_STACK) return (StackId)value->created_at;
    Backtrace trace;
    trace.count = 1;
    trace.hash = trace.frames[0] = value->created_at;
    return stacks_intern(&trace, NULL);
}

void faults_undefined(Thread *thread, const UndefinedValue *value) {
    if (heap_thread(thread)->muted) return;
    HeapFault fault = {value->address,        value->size_bytes, .kind = FAULT_UNINITIALISED,
                       .actor = value->actor, .use = value->use, .origin = value->origin};
    if (value->actor == BY_KERNEL)
        strncpy(fault.parameter, value->name, sizeof fault.parameter - 1);
    bool is_past_instruction = value->actor == BY_KERNEL || value->actor == BY_REQUEST;
    heap_lock();
    StackId first_new = stacks_end();
    StackId stacks[FAULT_STACK_COUNT] = {stack_at(thread, thread->context.pc - is_past_instruction,
                                                  value->actor == BY_ROUTINE ? value->name : NULL)};
    if (value->use == USE_IN_BUFFER) find_block(&fault, stacks);
    stacks[STACK_OF_ORIGIN] = origin_stack(value);
    messages_fault(thread, &fault, stacks, stacks[STACK_OF_FAULT] >= first_new);
    heap_unlock();
}

void faults_bad_call(Thread *thread, HeapFaultKind kind, const char *function, uint64_t argument) {
    report(thread, &(HeapFault){argument, .kind = kind, .actor = BY_ROUTINE}, thread->context.pc,
           function);
}

void faults_overlap(Thread *thread, const char *function, GuestAddress to, GuestAddress from,
                    uint64_t count) {
    report(thread, &(HeapFault){to, count, from, .kind = FAULT_OVERLAP, .actor = BY_ROUTINE},
           thread->context.pc, function);
}

void faults_bad_request(Thread *thread, HeapFaultKind kind, GuestAddress address) {
    report(thread, &(HeapFault){address, .kind = kind, .actor = BY_REQUEST}, thread->context.pc - 1,
           NULL);
}

void faults_failed_check(Thread *thread, GuestAddress address, uint64_t size_bytes) {
    report(thread,
           &(HeapFault){address, size_bytes, .kind = FAULT_OUT_OF_BOUNDS, .actor = BY_REQUEST},
           thread->context.pc - 1, NULL);
}

// Memcheck counts the access that kills a program as an error, if nothing is mapped there.
static void report_fatal_access(Thread *thread, GuestAddress address) {
    HeapFault fault = {address, .kind = FAULT_BAD_JUMP, .actor = BY_INSTRUCTION};
    if (address_map_find(address)) return;
    if (address != thread->context.pc) {
        fault.kind = FAULT_OUT_OF_BOUNDS;
        bool writes;
        fault.size_bytes = heap_describe_faulting_access(thread, &writes);
        fault.writes = writes;
    }
    report(thread, &fault, min_u64(thread->context.pc, USER_ADDRESS_LIMIT), NULL);
}

void faults_crash(Thread *thread, const siginfo_t *info) {
    bool has_address = (info->si_signo == SIGSEGV || info->si_signo == SIGBUS) &&
                       info->si_code > 0 && info->si_code != SI_KERNEL;
    HeapDeath death = {has_address ? (GuestAddress)info->si_addr : 0, (uint32_t)info->si_signo,
                       has_address};
    if (heap_settings.is_memcheck && info->si_signo == SIGSEGV && info->si_code > 0)
        report_fatal_access(thread, death.address);
    // After a call through a bad pointer, only the return address tells where the thread was.
    Context *context = &thread->context;
    GuestAddress address = context->pc, sp = arch_sp(context), back;
    if (has_address && death.address == address && arch_return_address(context, &back)) {
        address = min_u64(back - 1, USER_ADDRESS_LIMIT - 1);
        arch_set_sp(context, sp + ARCH_CALL_PUSH_BYTES);
    }
    StackId stack = stack_at(thread, address, NULL);
    arch_set_sp(context, sp);
    messages_send(thread, (HeapMessage){HEAP_SAYS_DEATH, .death = death}, &stack, 1);
}
