#include "recorder/allocator_calls.h"

#include "recorder/code_cache.h"
#include "recorder/recorder.h"

bool allocator_call_await(Thread *thread, const AllocatorFunction *function) {
    AllocatorCall call = {function, hook_stack_pointer(thread),
                          .first_argument = *hook_argument(thread, 1)};
    if (!guest_read(&call.returns_to, call.slot, sizeof call.returns_to)) return true;
    if (!hooks_find(call.returns_to).handler) {
        thread->wanted_hook = call.returns_to;
        hook_leave_cache(thread);
        return false;
    }
    if (function->size)
        call.size_bytes = *hook_argument(thread, function->size) *
                          (function->count ? *hook_argument(thread, function->count) : 1);
    thread->allocator_call = call;
    return true;
}

// A call that was left by an exception has no result, and its return address is soon overwritten.
static bool is_pending(const AllocatorCall *call, GuestAddress lowest_slot) {
    GuestAddress there;
    return call->function && call->slot >= lowest_slot &&
           guest_read(&there, call->slot, sizeof there) && there == call->returns_to;
}

bool allocator_call_is_in_progress(const Thread *thread) {
    return is_pending(&thread->allocator_call, hook_stack_pointer(thread) + 1);
}

bool allocator_call_is_nested(const Thread *thread) {
    return is_pending(&thread->allocator_call, hook_stack_pointer(thread));
}

// In this order, a thread that finds the hook cannot meet a translation without it.
void allocator_calls_before_entry(Thread *thread, Hook at_return) {
    if (!thread->wanted_hook) return;
    cache_invalidate(thread->wanted_hook, thread->wanted_hook + 1);
    hooks_add(thread->wanted_hook, at_return);
    thread->wanted_hook = 0;
}

bool allocator_call_has_returned(const Thread *thread) {
    const AllocatorCall *call = &thread->allocator_call;
    return call->function && thread->context.pc == call->returns_to &&
           hook_stack_pointer(thread) == call->slot + sizeof call->returns_to;
}

GuestAddress allocator_call_result(const Thread *thread) {
    const AllocatorCall *call = &thread->allocator_call;
    GuestAddress block = hook_result(thread);
    if (call->function->action != ALLOCATOR_GIVES_THROUGH) return block;
    return (int)block == 0 && guest_read(&block, call->first_argument, sizeof block) ? block : 0;
}
