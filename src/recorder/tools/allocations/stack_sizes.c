#include "recorder/tools/allocations/stack_sizes.h"

#include "recorder/tools/allocations/ledger.h"

void stack_sizes_begin(Thread *thread, GuestAddress bottom) {
    AllocatingThread *own = allocating_thread(thread);
    own->stack.top = arch_sp(&thread->context);
    own->stack.bottom = bottom;
    if (bottom) return;
    recorder_lock();
    const Mapping *mapping = address_map_find(own->stack.top - 1);
    own->stack.bottom = mapping ? mapping->start : own->stack.top;
    recorder_unlock();
}

void stack_sizes_look(Thread *thread, const void *unused) {
    (void)unused;
    accounts_lock();
    ledger_note_stack(thread);
    accounts_unlock();
}
