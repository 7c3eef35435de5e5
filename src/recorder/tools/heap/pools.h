// Memcheck's requests about the blocks and pools of an allocator of the program's own, as its
// manual describes them. Each reports its own errors. The caller holds both locks.
#pragma once

#include "recorder/core/thread.h"

// Marks bytes as not to be accessed, for a request of the thread.
void pools_forbid(Thread *thread, GuestAddress start, uint64_t size_bytes);

// `red_bytes` on either side of a block may not be accessed.
void pools_malloclike(Thread *thread, GuestAddress start, uint64_t size_bytes, uint32_t red_bytes);
void pools_freelike(Thread *thread, GuestAddress start, uint32_t red_bytes);
void pools_resize(Thread *thread, GuestAddress start, uint64_t old_bytes, uint64_t new_bytes,
                  uint32_t red_bytes);

// A pool is known by an address of the program's choice, its anchor.
enum { POOL_FREES_INNER_BLOCKS = 1, POOL_IS_META = 2 };
void pool_create(GuestAddress anchor, uint32_t red_bytes, unsigned flags);
bool pool_exists(GuestAddress anchor);
void pool_destroy(Thread *thread, GuestAddress anchor);
void pool_move(Thread *thread, GuestAddress anchor, GuestAddress new_anchor);
void pool_allocate(Thread *thread, GuestAddress anchor, GuestAddress start, uint64_t size_bytes);
void pool_free(Thread *thread, GuestAddress anchor, GuestAddress start);
// Frees all of the pool's blocks, or parts of them, that lie outside the range.
void pool_trim(Thread *thread, GuestAddress anchor, AddressRange kept);
// The block has moved or changed its size. The program sets the marks itself.
void pool_change(Thread *thread, GuestAddress anchor, GuestAddress start, GuestAddress new_start,
                 uint64_t new_bytes);
