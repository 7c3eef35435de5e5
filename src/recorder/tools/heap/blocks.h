// The allocator. Each size class has an area of equal slots, so an address gives its slot by
// arithmetic. A block starts its slot, and the rest of the slot is a gap that nobody may touch.
// What is known of it lies elsewhere, out of the reach of an overflow.
//
// A freed block waits in a quarantine before its slot is used again.
#pragma once

#include "recorder/tools/common/allocator_functions.h"
#include "recorder/tools/heap/stacks.h"

// Not a round number, which programs like to map at, and which a pair of integers often looks like.
#define HEAP_BASE UINT64_C(0x210000000000)

enum { CLASS_COUNT = 128, CLASS_AREA_SHIFT = 37, BLOCK_SIZE_BITS = 40, MIN_ALIGNMENT = 16 };

typedef enum { BLOCK_UNUSED, BLOCK_LIVE, BLOCK_FREED } BlockState;

typedef struct {
    uint64_t size_bytes : BLOCK_SIZE_BITS;
    uint8_t state;  // BlockState
    uint8_t family; // AllocatorFamily
    union {
        uint8_t mark;  // of a live block, for the leak scan
        bool is_dirty; // of any other: the slot may not be all zeros
    };
    StackId allocated_at;
    union {
        uint32_t serial; // of a live block: the order of allocation
        StackId freed_at;
    };
} Block;

typedef struct {
    uint64_t slot_bytes;
    uint64_t reciprocal; // of slot_bytes >> shift
    unsigned shift;
    uint32_t used;       // slots from here on never held a block, nor does slot 0
    uint32_t open_spans; // the shadow is closed from here on
    uint32_t free_count;
    Block *blocks;
    uint32_t *free_slots;
} SizeClass;

extern SizeClass size_classes[CLASS_COUNT];

typedef struct {
    GuestAddress start;
    Block *block;
} Slot;

static inline bool in_heap(GuestAddress address) {
    return (address - HEAP_BASE) >> CLASS_AREA_SHIFT < CLASS_COUNT;
}

static inline uint64_t class_number_of(GuestAddress address) {
    return (address - HEAP_BASE) >> CLASS_AREA_SHIFT;
}

static inline SizeClass *slot_class(Slot slot) {
    return &size_classes[class_number_of(slot.start)];
}

static inline uint64_t slot_index(Slot slot) {
    return (uint64_t)(slot.block - slot_class(slot)->blocks);
}

static inline Slot slot_at(uint64_t class_number, uint64_t index) {
    SizeClass *class = &size_classes[class_number];
    GuestAddress area = HEAP_BASE + (class_number << CLASS_AREA_SHIFT);
    return (Slot){area + index * class->slot_bytes, class->blocks + index};
}

// The address is in the heap.
static inline Slot slot_of(GuestAddress address) {
    uint64_t class_number = class_number_of(address);
    const SizeClass *class = &size_classes[class_number];
    uint64_t offset = address & ((UINT64_C(1) << CLASS_AREA_SHIFT) - 1);
    return slot_at(
        class_number,
        (uint64_t)((unsigned __int128)(offset >> class->shift) * class->reciprocal >> 64));
}

#define UNLIMITED_ROOM UINT64_MAX

// How many bytes the program may touch from this address on, but for marks.h. It needs no lock.
static inline uint64_t blocks_room(GuestAddress address) {
    if (!in_heap(address)) return UNLIMITED_ROOM;
    Slot slot = slot_of(address);
    GuestAddress end = slot.start + slot.block->size_bytes;
    return slot.block->state == BLOCK_LIVE && address < end ? end - address : 0;
}

// Whether a live block starts at the address.
static inline bool blocks_find_live(GuestAddress address, Slot *slot) {
    if (!in_heap(address)) return false;
    *slot = slot_of(address);
    return slot->start == address && slot->block->state == BLOCK_LIVE;
}

void blocks_init(void);

// The caller holds the heap's lock for these.

// Makes now the system calls that new slots would need. Accesses far from any block are then
// missed.
void blocks_open_all(void);

// Returns 0 if there is no memory. `alignment` is a power of two. If `is_dirty` comes back true,
// the caller must zero the block: a stale pointer in it would hide a leak.
GuestAddress blocks_allocate(uint64_t size_bytes, uint64_t alignment, AllocatorFamily family,
                             StackId stack, bool *is_dirty);
void blocks_free(Slot slot, StackId stack);
// As realloc does. What the block gains is zeroed.
GuestAddress blocks_resize(Slot old, uint64_t size_bytes, uint64_t alignment,
                           AllocatorFamily family, StackId stack);
// Changes only the size of a live block. Returns false if its slot is too small.
bool blocks_set_size(Slot slot, uint64_t size_bytes);

// With those that a child of fork has inherited. It needs no lock.
uint64_t blocks_live_bytes(void);

// The live or freed block that holds the address or is nearest to it. False if none is near.
bool blocks_nearest(GuestAddress address, Slot *nearest);
