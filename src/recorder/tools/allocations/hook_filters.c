#include "recorder/tools/allocations/hook_filters.h"

#include "recorder/tools/allocations/state.h"

void return_filter(Thread *thread, const void *at_result) {
    const Hook *hook = at_result;
    if (allocator_call_has_returned(&allocating_thread(thread)->awaited, thread))
        hook->handler(thread, hook->data);
}

void stack_filter(Thread *thread, const void *look) {
    const AllocatingThread *own = allocating_thread(thread);
    const GuestAddress sp = arch_sp(&thread->context);
    if ((sp < own->stack.look_below && sp >= own->stack.bottom) ||
        thread_counted(thread) >= own->stack.look_at)
        arch_hook_keeping_vectors(thread, look);
}
