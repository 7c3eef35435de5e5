#include "recorder/core/spin_sites.h"

#include "recorder/core/address_map.h"
#include "recorder/core/assert.h"
#include "recorder/core/recorder.h"

#include <sys/mman.h>

// A hash table with open addressing. An entry that has never been used has the address 0.
enum { TABLE_BITS = 13, TABLE_SIZE = 1 << TABLE_BITS, MOST_SITES = TABLE_SIZE / 2 };
typedef struct {
    _Atomic GuestAddress pc;
    _Atomic SpinSite site;
} Entry;
static Entry table[TABLE_SIZE];
static uint16_t used_slots[MOST_SITES];
static unsigned site_count;

// Any more keep their translations until the next flush.
static GuestAddress outdated[256];
static _Atomic unsigned outdated_count;

static uint8_t *block_instructions;

// The address's entry, or the free one that it would get.
static Entry *entry_of(GuestAddress pc) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15); // Fibonacci hashing
    size_t slot = pc * golden_ratio >> (64 - TABLE_BITS);
    while (table[slot].pc && table[slot].pc != pc) slot = (slot + 1) % TABLE_SIZE;
    return &table[slot];
}

SpinSite spin_sites_find(GuestAddress pc) {
    Entry *entry = entry_of(pc);
    return entry->pc == pc ? atomic_load(&entry->site) : (SpinSite){0};
}

void spin_sites_add(GuestAddress pc, SpinSite added) {
    recorder_assert(recorder_is_locked());
    Entry *entry = entry_of(pc);
    if (!pc || (!entry->pc && site_count == MOST_SITES)) return;
    if (!entry->pc) used_slots[site_count++] = (uint16_t)(entry - table);
    entry->pc = pc;
    const SpinSite old = entry->site;
    const SpinSite new = {.flags = old.flags | added.flags,
                          .loop = old.loop ? old.loop : added.loop,
                          .ended_loop = old.ended_loop ? old.ended_loop : added.ended_loop};
    entry->site = new;
    const bool changes_code =
        ((new.flags ^ old.flags) & SITE_CHECKED_STORE) || new.ended_loop != old.ended_loop;
    if (changes_code && outdated_count < COUNT_OF(outdated)) outdated[outdated_count++] = pc;
}

uint8_t spin_sites_new_loop(void) {
    static uint8_t last;
    last = last % UINT8_MAX + 1;
    return last;
}

void spin_sites_forget(GuestAddress start, GuestAddress end) {
    recorder_assert(recorder_is_locked());
    if (!site_count || !(address_map_flags(start, end) & MAPPING_EXECUTE)) return;
    for (unsigned i = 0; i < site_count; i++) {
        Entry *entry = &table[used_slots[i]];
        if (entry->pc >= start && entry->pc < end) entry->site = (SpinSite){0};
    }
}

bool spin_sites_any_outdated(void) {
    return outdated_count;
}

GuestAddress spin_sites_take_outdated(void) {
    recorder_assert(recorder_is_locked());
    return outdated_count ? outdated[--outdated_count] : 0;
}

void spin_sites_note_block(uint32_t id, uint8_t instruction_count) {
    if (!block_instructions)
        block_instructions = recorder_map(RECORD_MAX_BLOCK_ID + 1, PROT_READ | PROT_WRITE);
    block_instructions[id] = instruction_count;
}

unsigned spin_sites_block_instructions(uint64_t id) {
    return block_instructions[id];
}
