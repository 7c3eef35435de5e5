// Gives each benchmark a heap that does not depend on the benchmarks before it.
//
// The holes that one benchmark leaves decide where the next one's blocks lie, and so its misses and
// the work of malloc(). A large block that it frees raises two of glibc's thresholds, which decide
// whether the next one takes page faults. Either can change that one's time several-fold.
//
// So before a benchmark begins, the program is made to allocate every hole and never free it:
//
//     before   |##..#....###.#......top           # in use   . free
//     after    |##xx#xxxx###x#xxxxxxxxxxx|top     x taken here
//                                        ^ a multiple of 64 KiB
//
// The thresholds go back to what they were before the first benchmark. What the program still holds
// stays as it is, so a benchmark may use what main() or an earlier one has made.
//
// This knows only the main arena of glibc's allocator, and leaves any other heap alone.
#pragma once

#include "recorder/tool.h"
#include "recorder/tools/common/elf_view.h"

// For each file whose code is mapped, and each result of brk().
void fresh_heap_find_allocator(const ElfView *view, uint64_t bias);
void fresh_heap_note_break(GuestAddress end);

// These two are for a hook's handler at a function's entry. If one returns true, the thread is
// about to call the allocator, which returns to the same hook, and the handler must do nothing
// more.

// Does nothing if the heap was last made fresh for the same `identity`.
bool fresh_heap_begin(Thread *thread, uint64_t identity);
// The handler calls this first. After the last call, the registers are as at fresh_heap_begin().
bool fresh_heap_continue(Thread *thread);
