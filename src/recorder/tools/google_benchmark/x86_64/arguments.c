#include "recorder/tools/google_benchmark/library.h"

uint64_t library_argument(Thread *thread, unsigned number) {
    enum { IN_REGISTERS = 6 };
    if (number <= IN_REGISTERS) return *hook_argument(thread, number);
    // The others follow the return address.
    uint64_t value;
    GuestAddress address = arch_sp(&thread->context) + (number - IN_REGISTERS) * sizeof value;
    return guest_read(&value, address, sizeof value) ? value : 0;
}
