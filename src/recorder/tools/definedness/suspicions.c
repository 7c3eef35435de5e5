#include "recorder/tools/definedness/suspicions.h"

#include "recorder/tools/common/reserve.h"

// Nothing is ever taken out, since a suspicion that no longer holds only costs time. For the same
// reason, once the table is full, whatever is added applies to every address.
enum { BUCKET_BITS = 17, MAX_ENTRIES = 1 << 24 };

typedef struct {
    GuestAddress pc;
    Suspicion suspicion;
    uint32_t next; // in its bucket; entry 0 is for every address that has none
} SuspicionEntry;

static uint32_t *buckets;
static SuspicionEntry *entries;
static uint32_t entry_count = 1;

void suspicions_init(void) {
    buckets = reserve(sizeof *buckets << BUCKET_BITS);
    entries = reserve(MAX_ENTRIES * sizeof *entries);
}

// The instructions of a block are looked up together, so neighbours share a line of buckets.
static uint32_t *bucket_of(GuestAddress pc) {
    return &buckets[(pc / 4 + (pc >> (BUCKET_BITS + 2))) % (1 << BUCKET_BITS)];
}

static SuspicionEntry *find(GuestAddress pc) {
    uint32_t index = *bucket_of(pc);
    while (index && entries[index].pc != pc) index = entries[index].next;
    return &entries[index];
}

Suspicion suspicions_at(GuestAddress pc) {
    return find(pc)->suspicion;
}

void suspicions_add(GuestAddress pc, Suspicion more) {
    SuspicionEntry *entry = find(pc);
    if (entry == entries && entry_count < MAX_ENTRIES) {
        entry = &entries[entry_count];
        *entry = (SuspicionEntry){pc, .next = *bucket_of(pc)};
        *bucket_of(pc) = entry_count++;
    }
    entry->suspicion.registers |= more.registers;
    entry->suspicion.memory |= more.memory;
}
