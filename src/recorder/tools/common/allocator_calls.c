#include "recorder/tools/common/allocator_calls.h"

#include "recorder/core/recorder.h"
#include "recorder/tool.h"

bool allocator_call_await(AllocatorCall *awaited, Thread *thread, const AllocatorFunction *function,
                          Hook at_return) {
    AllocatorCall call = {function, arch_sp(&thread->context),
                          .first_argument = *hook_argument(thread, 1)};
    if (!arch_return_address(&thread->context, &call.returns_to)) return true;
    if (!hooks_find(call.returns_to).handler) {
        hooks_add_at_next_entry(thread, call.returns_to, at_return);
        arch_hook_leave_cache(&thread->context);
        return false;
    }
    if (function->size)
        call.size_bytes = *hook_argument(thread, function->size) *
                          (function->count ? *hook_argument(thread, function->count) : 1);
    *awaited = call;
    return true;
}

// A call that was left by an exception has no result, and its return address is soon overwritten.
static bool is_pending(const AllocatorCall *call, GuestAddress lowest_sp) {
    return call->function && call->entry_sp >= lowest_sp &&
           arch_call_may_be_pending(call->entry_sp, call->returns_to);
}

bool allocator_call_is_in_progress(const AllocatorCall *call, const Thread *thread) {
    return is_pending(call, arch_sp(&thread->context) + 1);
}

bool allocator_call_is_nested(const AllocatorCall *call, const Thread *thread) {
    return is_pending(call, arch_sp(&thread->context));
}

bool allocator_call_has_returned(const AllocatorCall *call, const Thread *thread) {
    return call->function && thread->context.pc == call->returns_to &&
           arch_sp(&thread->context) == call->entry_sp + ARCH_CALL_PUSH_BYTES;
}

GuestAddress allocator_call_result(const AllocatorCall *call, const Thread *thread) {
    GuestAddress block = arch_result(&thread->context);
    if (call->function->action != ALLOCATOR_GIVES_THROUGH) return block;
    return (int)block == 0 && guest_read(&block, call->first_argument, sizeof block) ? block : 0;
}
