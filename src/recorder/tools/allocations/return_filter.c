#include "recorder/tools/allocations/return_filter.h"

#include "recorder/tools/allocations/state.h"

void return_filter(Thread *thread, const void *at_result) {
    const Hook *hook = at_result;
    if (allocator_call_has_returned(&allocating_thread(thread)->awaited, thread))
        hook->handler(thread, hook->data);
}
