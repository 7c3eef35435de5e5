#include "recorder/core/hooks.h"

#include "recorder/core/recorder.h"

// A hash table with open addressing. It cannot grow, because handlers add to it with no lock. Its
// memory is touched lazily.
enum { TABLE_BITS = 16, TABLE_SIZE = 1 << TABLE_BITS };
// A slot holds one of these in place of an address, or 0 if it has never been used. Only a 0 ends a
// search.
enum { SLOT_REMOVED = 1, SLOT_BEING_WRITTEN };

static struct {
    _Atomic GuestAddress pc;
    Hook hook;
} table[TABLE_SIZE];
static _Atomic bool any_added;

static size_t slot_of(GuestAddress pc, size_t attempt) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15); // Fibonacci hashing
    return ((pc * golden_ratio >> (64 - TABLE_BITS)) + attempt) % TABLE_SIZE;
}

Hook hooks_find(GuestAddress pc) {
    for (size_t attempt = 0; any_added && attempt < TABLE_SIZE; attempt++) {
        GuestAddress found = table[slot_of(pc, attempt)].pc;
        if (found == pc) return table[slot_of(pc, attempt)].hook;
        if (!found) break;
    }
    return (Hook){0};
}

void hooks_add(GuestAddress pc, Hook hook) {
    if (hooks_find(pc).handler) return;
    any_added = true;
    for (size_t attempt = 0; attempt < TABLE_SIZE; attempt++) {
        size_t slot = slot_of(pc, attempt);
        GuestAddress found = table[slot].pc;
        if (found > SLOT_REMOVED ||
            !atomic_compare_exchange_strong(&table[slot].pc, &found, SLOT_BEING_WRITTEN))
            continue;
        table[slot].hook = hook;
        table[slot].pc = pc;
        return;
    }
    recorder_fail(STATUS_FAILED,
                  "the program has more than %d allocation functions and calls of them, which is "
                  "the most that misscope can follow",
                  TABLE_SIZE);
}

void hooks_add_at_next_entry(Thread *thread, GuestAddress pc, Hook hook) {
    thread->wanted_hook.pc = pc;
    thread->wanted_hook.hook = hook;
}

void hooks_add_wanted(Thread *thread) {
    hooks_add(thread->wanted_hook.pc, thread->wanted_hook.hook);
    thread->wanted_hook.pc = 0;
}

void hooks_remove(AddressRange range) {
    for (size_t slot = 0; any_added && slot < TABLE_SIZE; slot++)
        if (table[slot].pc >= range.start && table[slot].pc < range.end)
            table[slot].pc = SLOT_REMOVED;
}
