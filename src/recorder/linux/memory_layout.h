// The layout of the program's address space. The recorder chooses every address in it, so that it
// is the same in each run, even where address randomisation cannot be turned off. From the top:
//
//                       the recorder's own memory, wherever the kernel puts it
//     ARCH_WINDOW_TOP   a window for the few mappings whose address the kernel insists on choosing
//     ARCH_STACK_TOP    the stack, and the room that it may grow into
//                       mappings, growing down
//                       the break, growing up
//     ARCH_IMAGE_BASE   a position-independent image
//
// Under the neutral layout, the break and anonymous mappings keep their distance from the files
// that are mapped, so that they stay where they are when a program or a library grows.
//
// An architecture chooses these so that the kernel puts nothing there by itself, and so that
// sanitizers accept all of it as program memory. Callers hold the recorder's lock.
#pragma once

#include "recorder/core/guest_memory.h"

// The sizes of the vDSO's data pages, then of its code. They must stay the same distance apart.
typedef struct {
    uint32_t part_count;
    uint32_t part_bytes[4];
} VdsoLayout;

// Only /proc tells this, and a sandbox may have none, so each recorder tells the next.
extern VdsoLayout memory_layout_vdso;

// Enters in the address map what the kernel mapped for the recorder, whose argv is given. Call it
// while the thread pointer is still the recorder's.
void memory_layout_survey(char **own_arguments);

// Ends the run if it cannot. This comes before the others, since mappings start below the stack.
void memory_layout_map_stack(uint64_t initial_bytes, bool executable);
// Where the next mapping of this size goes, or 0 if there is no room.
GuestAddress memory_layout_find_room(uint64_t size_bytes, uint64_t alignment);
GuestAddress memory_layout_find_anonymous_room(uint64_t size_bytes, uint64_t alignment);
// Where the break starts, after an image that ends here.
GuestAddress memory_layout_break(GuestAddress image_end);
// Moves the vDSO to where the next mapping would go, and returns its address, or 0.
GuestAddress memory_layout_move_vdso(void);
