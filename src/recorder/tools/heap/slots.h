// The layout of the checker's heap. Each size class has an area of equal slots, so an address gives
// its slot by arithmetic:
//
//     HEAP_BASE
//     | area of class 0                          | area of class 1 ...
//     | slot 0 (never used) | slot 1      | ...  |
//                           | block | gap |
//
// A block starts its slot, and the program may not access the gap behind it. What is known of the
// block is a HeapBlock in a table elsewhere, out of the reach of an overflow. Only blocks.c begins
// and ends blocks. Looking one up needs no lock.
#pragma once

#include "recorder/tools/heap/stacks.h"

// Not a round number, which programs like to map at, and which a pair of integers often looks like.
#define HEAP_BASE UINT64_C(0x210000000000)

enum { CLASS_COUNT = 128, CLASS_AREA_SHIFT = 37, BLOCK_SIZE_BITS = 40, MIN_ALIGNMENT = 16 };

#define CLASS_AREA_BYTES (UINT64_C(1) << CLASS_AREA_SHIFT)
#define HEAP_BYTES (CLASS_COUNT * CLASS_AREA_BYTES)

typedef enum { BLOCK_UNUSED, BLOCK_LIVE, BLOCK_FREED } HeapBlockState;

typedef struct {
    uint64_t size_bytes : BLOCK_SIZE_BITS;
    uint8_t state;  // HeapBlockState
    uint8_t family; // AllocatorFamily
    union {
        uint8_t leak_class; // of a live block, for the leak scan
        bool is_dirty;      // of any other: the slot may not be all zeros
    };
    StackId allocated_at;
    union {
        uint32_t serial; // of a live block: the order of allocation
        StackId freed_at;
    };
} HeapBlock;

typedef struct {
    uint64_t slot_bytes;
    uint64_t reciprocal; // of slot_bytes >> shift
    unsigned shift;
    uint32_t used;       // slots from here on never held a block, nor does slot 0
    uint32_t open_spans; // the shadow is closed from here on
    uint32_t free_count;
    HeapBlock *blocks;
    uint32_t *free_slots;
} SizeClass;

extern SizeClass size_classes[CLASS_COUNT];

typedef struct {
    GuestAddress start;
    HeapBlock *block;
} HeapSlot;

static inline bool in_heap(GuestAddress address) {
    return (address - HEAP_BASE) >> CLASS_AREA_SHIFT < CLASS_COUNT;
}

static inline uint64_t class_number_of(GuestAddress address) {
    return (address - HEAP_BASE) >> CLASS_AREA_SHIFT;
}

static inline SizeClass *slot_class(HeapSlot slot) {
    return &size_classes[class_number_of(slot.start)];
}

static inline uint64_t slot_index(HeapSlot slot) {
    return (uint64_t)(slot.block - slot_class(slot)->blocks);
}

static inline HeapSlot slot_at(uint64_t class_number, uint64_t index) {
    SizeClass *class = &size_classes[class_number];
    GuestAddress area = HEAP_BASE + (class_number << CLASS_AREA_SHIFT);
    return (HeapSlot){area + index * class->slot_bytes, class->blocks + index};
}

// The address is in the heap. The division by the slot's size is a multiplication, for speed.
static inline HeapSlot slot_of(GuestAddress address) {
    uint64_t class_number = class_number_of(address);
    const SizeClass *class = &size_classes[class_number];
    uint64_t offset = address & (CLASS_AREA_BYTES - 1);
    return slot_at(
        class_number,
        (uint64_t)((unsigned __int128)(offset >> class->shift) * class->reciprocal >> 64));
}

#define UNLIMITED_ROOM UINT64_MAX

// How many bytes the program may access from this address on, but for marks.h. It needs no lock.
static inline uint64_t slots_room(GuestAddress address) {
    if (!in_heap(address)) return UNLIMITED_ROOM;
    HeapSlot slot = slot_of(address);
    GuestAddress end = slot.start + slot.block->size_bytes;
    return slot.block->state == BLOCK_LIVE && address < end ? end - address : 0;
}

// Whether a live block starts at the address.
static inline bool slots_find_live(GuestAddress address, HeapSlot *slot) {
    if (!in_heap(address)) return false;
    *slot = slot_of(address);
    return slot->start == address && slot->block->state == BLOCK_LIVE;
}

// Sizes the classes, and reserves their tables. The caller holds the recorder's lock.
void slots_init(void);

// The smallest class whose slots are sure to have this many bytes, which must not be 0.
unsigned slots_class_holding(uint64_t size_bytes);
