#include "recorder/tools/common/allocator_calls.h"

#include "recorder/core/recorder.h"

bool allocator_call_await(AllocatorCall *awaited, Thread *thread, const AllocatorFunction *function,
                          Hook at_return) {
    AllocatorCall call = {function, hook_stack_pointer(thread),
                          .first_argument = *hook_argument(thread, 1)};
    if (!guest_read(&call.returns_to, call.slot, sizeof call.returns_to)) return true;
    if (!hooks_find(call.returns_to).handler) {
        hooks_add_at_next_entry(thread, call.returns_to, at_return);
        hook_leave_cache(thread);
        return false;
    }
    if (function->size)
        call.size_bytes = *hook_argument(thread, function->size) *
                          (function->count ? *hook_argument(thread, function->count) : 1);
    *awaited = call;
    return true;
}

// A call that was left by an exception has no result, and its return address is soon overwritten.
static bool is_pending(const AllocatorCall *call, GuestAddress lowest_slot) {
    GuestAddress there;
    return call->function && call->slot >= lowest_slot &&
           guest_read(&there, call->slot, sizeof there) && there == call->returns_to;
}

bool allocator_call_is_in_progress(const AllocatorCall *call, const Thread *thread) {
    return is_pending(call, hook_stack_pointer(thread) + 1);
}

bool allocator_call_is_nested(const AllocatorCall *call, const Thread *thread) {
    return is_pending(call, hook_stack_pointer(thread));
}

bool allocator_call_has_returned(const AllocatorCall *call, const Thread *thread) {
    return call->function && thread->context.pc == call->returns_to &&
           hook_stack_pointer(thread) == call->slot + sizeof call->returns_to;
}

GuestAddress allocator_call_result(const AllocatorCall *call, const Thread *thread) {
    GuestAddress block = hook_result(thread);
    if (call->function->action != ALLOCATOR_GIVES_THROUGH) return block;
    return (int)block == 0 && guest_read(&block, call->first_argument, sizeof block) ? block : 0;
}
