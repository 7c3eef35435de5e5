// The frames of allocation stacks, as Massif and DHAT name and choose them.
#pragma once

#include "collect/allocations/accounts.h"

// Such as "0x1091E3: parse (main.c:12)". `function` is one of heap_frame_functions().
void valgrind_append_heap_frame(GString *text, const HeapFrameInfo *frame,
                                const StackFrame *function);

// How many of the site's frames lead up to main(), that one included.
guint valgrind_frames_to_main(const HeapSite *site);
