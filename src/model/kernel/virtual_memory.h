// One address space as Linux keeps it: its areas, and which of their pages are present. It decides
// which accesses fault, by the rules in docs/internals/models.md, and adds what the kernel does for
// each to a PageWork.
//
// The threads of a process share one, which is counted by reference. Any of them may call these
// functions. Each also keeps short cuts past the page table (cache/first_level.h). So when a change
// takes pages away or makes them fault again, it *revokes* their range, and each thread must drop
// its short cuts there.
#pragma once

#include "model/kernel/area_map.h"
#include "model/kernel/costs.h"
#include "model/kernel/page_table.h"

typedef struct VirtualMemory VirtualMemory;

VirtualMemory *virtual_memory_new(TransparentPages transparent_pages);
VirtualMemory *virtual_memory_ref(VirtualMemory *memory);
void virtual_memory_unref(VirtualMemory *memory); // which may be NULL

// For reading the state of a page with no lock.
const PageTable *virtual_memory_pages(const VirtualMemory *memory);

static inline bool page_state_faults(unsigned state, bool writes) {
    return !(state & (writes ? PAGE_SETTLED : PAGE_PRESENT));
}

// An access to a page, which may fault. Returns the page's state afterwards.
unsigned virtual_memory_access(VirtualMemory *memory, uint64_t page, bool writes, PageWork *work);

// Whether any access to the page is free, so that it need not be reported.
static inline bool page_state_is_quiet(unsigned state) {
    return (state & (PAGE_SETTLED | PAGE_WATCHED)) == PAGE_SETTLED;
}

// Follows an access to a page with PAGE_WATCHED, and prices those bytes of it: see image_use.h.
void virtual_memory_use_image(VirtualMemory *memory, AddressRange range, PageWork *work);

// If the variable is large enough, the pages that lie wholly in it cease to be part of an image.
void virtual_memory_note_variable(VirtualMemory *memory, AddressRange variable);

typedef struct {
    PageWork work;
    PageRange revoked;    // from the first to the last such page; it is empty if there were none
    VirtualMemory *child; // of MEMORY_FORK, for the caller to keep
} ChangeEffects;

// Whether the host can apply a change that it has read from a trace.
bool memory_change_is_valid(const MemoryChange *change);
ChangeEffects virtual_memory_change(VirtualMemory *memory, const MemoryChange *change);

// How the program has really used a page.
typedef enum { REALLY_UNUSED, REALLY_READ, REALLY_WRITTEN } RealUse;

// Gives the RealUse of each of at most LEAF_PAGES pages. Returns false if it cannot.
typedef bool RealUseFinder(void *data, PageRange pages, uint8_t *uses);

// For after a gap in the trace: serves the faults that the program has had meanwhile.
// Returns false if some pages could not be asked about.
bool virtual_memory_catch_up(VirtualMemory *memory, RealUseFinder *find, void *data,
                             PageWork *work);

// Gives the next range that was revoked since `*seen` last moved, and moves that on. It starts at
// 0. A thread that is far behind gets the whole address space. Returns false if there is none.
bool virtual_memory_next_revoked(VirtualMemory *memory, uint64_t *seen, PageRange *range);
